"""How each known agent is started: on our model's address, and with nothing that calls out."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Setting:
    task: str
    task_file: Path  # standard input holds the task too
    home: Path
    model: str
    model_url: str
    token: str
    is_fenced: bool


@dataclass(frozen=True)
class Launch:
    arguments: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # in its home


# LiteLLM fetches price lists and other tables as it is imported, and looks for a `.env` file.
_QUIET_LITELLM = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "True",
    "LITELLM_MODE": "PRODUCTION",
}


def _mini_swe_agent(setting: Setting) -> Launch:
    config = {
        "run": {"task": setting.task},
        # Its own template asks for an edit of the source, and a script that reproduces the bug.
        "agent": {"instance_template": "{{task}}\n\nEvery reply must call the bash tool."},
        "environment": {"timeout": 3600},  # a person may be deciding on its heal
        "model": {"model_kwargs": {"api_base": setting.model_url}},
    }
    arguments = ["--yolo", "--exit-immediately", "--cost-limit", "0"]
    arguments += ["-m", f"openai/{setting.model}"]
    arguments += ["-c", "mini.yaml", "-c", str(setting.home / "heal.yaml")]
    environment = {"MSWEA_CONFIGURED": "true", "MSWEA_COST_TRACKING": "ignore_errors"}
    files = {"heal.yaml": json.dumps(config, ensure_ascii=False)}
    return Launch(arguments, _QUIET_LITELLM | environment, files)


def _openhands(setting: Setting) -> Launch:
    # Its update check and its download of public skills have no switch. The proxy that every
    # agent is given refuses the first, and git's list of allowed protocols the second.
    environment = {
        "LLM_MODEL": f"openai/{setting.model}",
        "LLM_BASE_URL": setting.model_url,
        "LLM_API_KEY": setting.token,
        "OPENHANDS_SUPPRESS_BANNER": "1",
        "ANONYMIZED_TELEMETRY": "false",
    }
    arguments = ["--headless", "--json", "--override-with-envs", "-f", str(setting.task_file)]
    return Launch(arguments, _QUIET_LITELLM | environment)


_CODEX_CONFIG = """\
model = {model}
model_provider = "heal"
approval_policy = "never"
sandbox_mode = "{sandbox}"
allow_login_shell = false
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel = {{ exporter = "none", trace_exporter = "none", metrics_exporter = "none" }}
sandbox_workspace_write.network_access = true  # heal-client needs loopback
sandbox_workspace_write.exclude_slash_tmp = true  # or, when killed, it leaves a /tmp/.git

[model_providers.heal]
name = "heal-lsp"
base_url = {url}
env_key = "OPENAI_API_KEY"
wire_api = "responses"

[features]
"""
_CODEX_FEATURES_OFF = """
    api_key_model_discovery apps browser_use computer_use daemon_auto_start daemon_updates
    enable_request_compression image_generation in_app_updates model_catalog_lookup plugins
    remote_plugin skill_mcp_dependency_install system_proxy_fallback tool_suggest
    workspace_dependencies
""".split()


def _codex(setting: Setting) -> Launch:
    # Its own sandbox cannot start inside our fence, which limits the same writes.
    sandbox = "danger-full-access" if setting.is_fenced else "workspace-write"
    config = _CODEX_CONFIG.format(
        sandbox=sandbox, model=json.dumps(setting.model), url=json.dumps(setting.model_url)
    ) + "".join(f"{feature} = false\n" for feature in _CODEX_FEATURES_OFF)
    arguments = ["exec", "--skip-git-repo-check", "--ephemeral", "--json", "-"]
    return Launch(arguments, files={".codex/config.toml": config})


ADAPTERS: dict[str, Callable[[Setting], Launch]] = {
    "mini-swe-agent": _mini_swe_agent,
    "openhands": _openhands,
    "codex": _codex,
}
