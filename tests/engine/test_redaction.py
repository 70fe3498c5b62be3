"""Secrets are found by name and by shape, and ordinary text is left as it is."""

import ast
import random
import string
from urllib.parse import quote_plus, urlparse

import pytest

from heal_runtime.secrets.redaction import REDACTED, Redactor
from heal_runtime.state.secrets import learn_secrets
from heal_runtime.state.values import Renderer

# `§` stands for the secret.
IN_SOURCE = '''
password = "§"
PASSWORD      =     '§'
db_pass = b"§"
api_token: Optional[str] = f"§"
shop_token: str | None = "§"
passwort = "§"
{"Contraseña": "§"}
mot_de_passe = "§"
Datenbankpasswort = "§"
пароль = "§"
{"用户密码": "§"}
headers = {"Ocp-Apim-Subscription-Key": "§"}
url = "https://shop.example/?sv=2024&sig=§"
url = "https://shop.example/?X-Amz-Signature=§&page=2"
url = "https://shop.example/?token=§"
secret = ("first" \\n  "§")
secret = """\\n  §\\n"""
secret = "first" + "§"
api_keys = ["first", "§"]
access_tokens = {"me": "§"}
db_password = pydantic.SecretStr("§")
api_key: str = Field(default="§")
user, password = "me", "§"
password, user = "§", "me"
password = "first" if testing else "§"
password = given or "§"
user.set_password("§")
run(["curl", "-u", "me:§", url])
run("mysqldump -u me -p§ shop")
run("sshpass -p § ssh shop")
execute("CREATE USER me WITH PASSWORD '§'")
variables = [{"name": "DB_PASSWORD", "value": "§"}]
connect(user="me", passwd="§")
get(url, auth=("me", "§"))
SECRETS = {"db": "§", "mail": ["other", "§"]}
headers = {"X-Api-Key": "§"}
environ["SHOP_TOKEN"] = "§"
getenv("SHOP_TOKEN", "§")
getenv("SHOP_TOKEN", default="§")
environ.get("SHOP_TOKEN") or "§"
add_argument("--token", help="yours", default="§")
ok = password != "§"
run(["mysql", "--password=§"])
url = "postgres://me:§@db/shop"
url = "postgres://me:a/b§@db/shop"
url = "postgres://me:a@§@db/shop"
url = "https://shop.example/?page=2&access_token=§"
'''.strip().splitlines()
UNLIKE_A_WORD = """
# password: §
setattr(client, "api_key", "§")
run("curl --token § shop")
STRIPE_KEY = "§"
token = "§"
key = "§"
{"schlüssel": "§"}
headers = {"X-Shop-Access": "§"}
url = "https://shop.example/run?code=§"
url = "https://shop.example/?key=§"
url = "https://§@shop.example/a.git"
""".strip().splitlines()
IN_DATA = r"""
password: §
[db] password = §
Authorization: Custom §
Cookie: theme=dark; id=§
mysql --password § shop
Server=db;Uid=me;Pwd=§;
{\"password\": \"§\"}
<password>§</password>
""".strip().splitlines()
ORDINARY = """
def log_in(user, password: str, token: Token = None) -> bool:
connect(password=password, token=token)
token = stream.expect("name")
tokens = ["number", "string"]
fields = ["name", "password", "email"]
password_file = "/etc/shop/keys.txt"
token_count = 100000
max_tokens, name = 10, "short"
password = getenv("DB_PASSWORD")
word = input('Your PASSWORD ') + other('x')
first_pass = 1
if token == "while" or next_token == "continue": token = "<eos>"
key, order_key, s3_key = "SKU-2024-000123", "ORD-2024-000123456", "in/2024/q1/part-0001"
headers = {"X-Request-Id": "0f1e2d3c4b5a69788796a5b4", "X-Locale": "de-CH"}
from huggingface_hub import hf_hub_download_url, npm_config_registry
word = input("Password: ") + other("x")
if token: return token2
sort_key = "created_at_2024_descending"
digest = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
name = "TestHTTP2ConnectionPoolRetriesWithBackoffV2"
path = "/Users/Ada/Projects/Shop2024/src/Billing/Invoices"
url = "https://shop.example:8080/users/ada@example.org?key=price"
raise ValueError("Token expired. Basic usage is wrong.")
""".strip().splitlines()


@pytest.mark.parametrize("form", IN_SOURCE + UNLIKE_A_WORD)
def test_a_secret_in_source_is_taken_out_and_the_source_still_parses(form):
    secret = "swordfish" if form in IN_SOURCE else "0f1e2d3c4b5a69788796a5b4"
    source = form.replace("\\n", "\n").replace("§", secret)
    shown = Redactor({}).text(source)
    assert (secret in source, secret[-6:] in shown, REDACTED in shown) == (True, False, True)
    assert shown.count("\n") == source.count("\n")
    ast.parse(shown)


@pytest.mark.parametrize("form", IN_DATA)
def test_a_secret_in_a_value_or_a_message_is_taken_out(form):
    shown = Redactor({}).data(form.replace("§", "swordfish"))
    assert ("swordfish" in shown, REDACTED in shown) == (False, True)


@pytest.mark.parametrize("line", ORDINARY)
def test_ordinary_source_is_left_alone(line):
    assert Redactor({}).text(line) == line


@pytest.mark.parametrize(
    "prefix", ["sk-", "ghp_", "xoxb-", "AIza", "ya29.", "whsec_", "Bearer ", "$2b$12$"]
)
def test_a_known_shape_needs_no_name(prefix):
    assert "a1a1" not in Redactor({}).text(f"connect('{prefix}{'a1' * 12}')")


def test_a_random_key_needs_neither_a_name_nor_a_prefix():
    draw, redactor = random.Random(7), Redactor({})
    keys = ["".join(draw.choices(string.ascii_letters + string.digits, k=40)) for _ in range(1000)]
    assert sum(redactor.text(key) == REDACTED for key in keys) >= 990


def test_a_value_under_a_secret_name_is_known_in_its_other_spellings():
    secret, redactor = "correct horse/battery\\staple é", Redactor({})
    variables = {"password": secret, "pin": 4711, "argv": ["job", "--token", "from-the-line"]}
    learn_secrets(redactor, [*variables.items(), ("url", "db://me:in-the-url@db")])
    for spelling in (repr(secret)[1:-1], quote_plus(secret), secret[:24], "4711", "in-the-url"):
        assert redactor.data(f"refused {spelling}!") == f"refused {REDACTED}!"
    assert (
        Renderer(redactor).text([4711, 4712, "from-the-line"])
        == f"[{REDACTED}, 4712, '{REDACTED}']"
    )


@pytest.mark.parametrize(
    "value",
    [
        urlparse("db://me:swordfish@db/shop"),
        [{"name": "DB_PASSWORD", "value": "swordfish"}],
        {"api_keys": ["swordfish"]},
    ],
)
def test_a_secret_inside_a_value_is_not_shown(value):
    shown = Renderer(Redactor({})).text(value)
    assert ("swordfish" in shown, REDACTED in shown) == (False, True)


def test_a_secret_that_is_a_word_leaves_the_names_in_source_alone():
    redactor, source = Redactor({}), "connect_postgres(quantity, 'postgresql')"
    learn_secrets(redactor, [("password", "postgres"), ("token", "quantity")])
    assert redactor.text(source) == source
    assert redactor.text("log_in('postgres')") == f"log_in('{REDACTED}')"
    assert redactor.data("bad quantity") == "bad quantity"


@pytest.mark.parametrize(
    ("name", "shown", "hidden"),
    [
        (
            "token",
            [
                *"while continue >>= 3.14159265 1.5e-10 0xDEADBEEF user_id2 getElementById".split(),
                *"np.float64 2024-01-31 ada@example.org <|endoftext|> Straßenbahn".split(),
                '"a string 123"',
            ],
            "Plum-Otter-4821 tok_abc12345 my-own-secret 123456789012345".split(),
        ),
        (
            "key",
            [
                *"price user_12345678 SKU-2024-000123 order:2024:1001 B07XJ8C8F5 Order#1234".split(),
                *"reports/2024/q1/Data2024v2.csv 2024-01-31T10:00:00Z getElementsByTagName".split(),
                "3f2b8c1e-9a4d-4c7b-8e21-5d6f7a8b9c0d",
            ],
            ["0f1e2d3c" * 4, "q7Lm2Xv9Rt4Kp8Zc", "Birke!Wolke7734", bytes(range(224, 256))],
        ),
    ],
)
def test_under_a_doubtful_name_the_look_decides(name, shown, hidden):
    for value in [*shown, *hidden]:
        for held in (value, [value]):
            redactor = Redactor({})
            learn_secrets(redactor, [(name, held)])
            line = redactor.text(f"{name} = {Renderer(redactor).text(held, name)}")
            assert (REDACTED in line) == (value in hidden), line


def test_what_a_copy_learns_stays_in_it():
    original = Redactor({})
    learn_secrets(original, [("header", ["user", "password", "quota"])])
    copy = original.copy()
    learn_secrets(copy, [("row", ["mira", "swordfish", "12"])])
    assert copy.data("bad swordfish") == f"bad {REDACTED}"
    assert original.data("bad swordfish") == "bad swordfish"
