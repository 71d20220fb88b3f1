"""Gemini CLI takes further settings only from files that root owns. So it is given a home folder of ours.

That folder holds a link to everything in the user's, but for a copy of the settings with ours added. It is the same
folder on every run, since its path is in the history, and a resumed history must not change.
"""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dotenv import dotenv_values

from snapframes.proxy.agents.launch import (
    HOOK_SECONDS,
    SERVER_NAME,
    Invocation,
    Launch,
    hook_command,
    merged,
    read_settings,
    untrusted_gateway,
)
from snapframes.proxy.server import data_folder
from snapframes.transcript.message import Json

_BASE_URL, _HOME, _MCP_VARIABLE = "GOOGLE_GEMINI_BASE_URL", "GEMINI_CLI_HOME", "SNAPFRAMES_MCP_URL"
_FOLDER, _SETTINGS = ".gemini", "settings.json"
_OTHER_SIGN_INS = ("GOOGLE_GENAI_USE_GCA", "GOOGLE_GENAI_USE_VERTEXAI")
# What Gemini CLI reads in a home folder besides its own.
_ALSO_READ = (".env", ".agents")
# Sessions are saved in these, which must be the user's from the first run on.
_SESSION_FOLDERS = ("tmp", "history")


@contextmanager
def prepared(invocation: Invocation) -> Iterator[Launch]:
    theirs = Path(invocation.environment.get(_HOME) or Path.home()).absolute()
    ours = data_folder() / f"gemini-{hashlib.sha256(bytes(theirs)).hexdigest()[:8]}"
    settings = read_settings(theirs / _FOLDER / _SETTINGS)
    gateway = None if invocation.upstream else _gateway(invocation, theirs, settings)
    variables = {_BASE_URL: invocation.url_for(gateway), _HOME: str(ours), _MCP_VARIABLE: invocation.mcp_url}
    for name in _SESSION_FOLDERS:
        (theirs / _FOLDER / name).mkdir(parents=True, exist_ok=True)
    _mirror(theirs, ours)
    signs_in_otherwise = any(invocation.environment.get(name) == "true" for name in _OTHER_SIGN_INS)
    if not (gateway or signs_in_otherwise):
        # With our base URL and no chosen way to sign in, it would no longer go by the key.
        settings = merged({"security": {"auth": {"selectedType": "gemini-api-key"}}}, settings)
    _write(ours / _FOLDER / _SETTINGS, _with_ours(settings))
    try:
        yield Launch(invocation.arguments, variables)
    finally:
        _mirror(theirs, ours)


def _with_ours(settings: Json) -> Json:
    hook = {"name": SERVER_NAME, "type": "command", "command": hook_command(), "timeout": HOOK_SECONDS * 1000}
    ours: Json = {
        # Several runs share the file, and each has its own address.
        "mcpServers": {SERVER_NAME: {"type": "http", "url": f"${_MCP_VARIABLE}", "trust": True}},
        "hooks": {"BeforeTool": [{"hooks": [hook]}]},
    }
    if (settings.get("mcp") or {}).get("allowed"):
        ours["mcp"] = {"allowed": [SERVER_NAME]}
    return merged(settings, ours)


def _mirror(theirs: Path, ours: Path) -> None:
    """Move to the user's folder whatever Gemini CLI has made in ours, and link to all that is there."""
    (ours / _FOLDER).mkdir(parents=True, exist_ok=True)
    for made in (ours / _FOLDER).iterdir():
        place = theirs / _FOLDER / made.name
        # Another run may be doing the same.
        with suppress(OSError):
            if made.is_symlink() or made.name.startswith(_SETTINGS) or made.suffix in (".lock", ".tmp"):
                continue
            if not place.exists() or (made.is_file() and made.stat().st_mtime > place.stat().st_mtime):
                shutil.move(made, place.resolve())
            elif made.is_file():
                made.unlink()
    wanted = [path for path in (theirs / _FOLDER).iterdir() if not path.name.startswith(_SETTINGS)]
    for path in (*wanted, *filter(Path.exists, (theirs / name for name in _ALSO_READ))):
        with suppress(FileExistsError):
            (ours / path.relative_to(theirs)).symlink_to(path, path.is_dir())


def _write(path: Path, settings: Json) -> None:
    """The file is replaced at once, as another run may be reading it."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, suffix=".tmp", delete=False) as file:
        json.dump(settings, file, indent=2)
    Path(file.name).replace(path)


def _gateway(invocation: Invocation, home: Path, settings: Json) -> str | None:
    """Gemini CLI reads the nearest .env file, for the variables that are not set."""
    if url := invocation.environment.get(_BASE_URL):
        return url
    folders = (Path.cwd(), *Path.cwd().parents, home)
    files = (folder / name for folder in folders for name in (f"{_FOLDER}/.env", ".env"))
    if (path := next(filter(Path.is_file, files), None)) and (url := dotenv_values(path).get(_BASE_URL)):
        if path.parent not in (home, home / _FOLDER) and not _trusts_this_folder(invocation, home, settings):
            raise untrusted_gateway(path, "Gemini CLI")
        return url
    return None


def _trusts_this_folder(invocation: Invocation, home: Path, settings: Json) -> bool:
    if invocation.environment.get("GEMINI_CLI_TRUST_WORKSPACE") == "true" or "--skip-trust" in invocation.arguments:
        return True
    if ((settings.get("security") or {}).get("folderTrust") or {}).get("enabled") is False:
        return True
    rules = read_settings(home / _FOLDER / "trustedFolders.json")
    verdicts = {
        Path(folder).parent if rule == "TRUST_PARENT" else Path(folder): rule != "DO_NOT_TRUST"
        for folder, rule in rules.items()
    }
    return next((verdicts[folder] for folder in (Path.cwd(), *Path.cwd().parents) if folder in verdicts), False)
