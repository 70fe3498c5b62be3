from pathlib import Path
from string import Template

values = {"host": "shop", "root": "www"}
values["workers"] = int("auto")
print(Template("starting $workers workers for $host").substitute(values))
config = Template("server $host { root $root; }").substitute(values)
Path("site.conf").write_text(config)
print("done")
