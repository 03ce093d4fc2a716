"""A real Ollama with a small model, where only loopback exists, since Ollama contacts its makers.

    python -m tests.live.ollama COMMAND...

installs what is missing, then runs the command beside the server in a network namespace. The
command finds the server's address in LIVE_OLLAMA_URL.
"""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
MODEL = "smollm2"
URL_VARIABLE = "LIVE_OLLAMA_URL"

CACHE = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache")).expanduser() / "wakeful-live"
_PROGRAM = CACHE / "ollama/bin/ollama"
_WEIGHTS = CACHE / "weights"
_IMPORTED = CACHE / "models/manifests/registry.ollama.ai/library" / MODEL
_FILES = (
    "README.md",
    "config.json",
    "generation_config.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "model.safetensors",
)
_ADDRESS = "127.0.0.1:11434"
_INSIDE = "--inside"

# ChatML, around the instructions for tool calls that the model was trained with.
_MODELFILE = '''\
FROM WEIGHTS
PARAMETER num_thread THREADS
PARAMETER stop <|im_end|>
TEMPLATE """<|im_start|>system
{{ .System }}{{ if .Tools }}

INSTRUCTIONS{{ end }}<|im_end|>
{{ range .Messages }}
{{- if eq .Role "user" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ else if eq .Role "tool" }}<|im_start|>user
<tool_response>{{ .Content }}</tool_response><|im_end|>
{{ else if eq .Role "assistant" }}<|im_start|>assistant
{{ .Content }}{{ if .ToolCalls }}<tool_call>[
{{- range $i, $_ := .ToolCalls }}{{ if $i }}, {{ end -}}
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{- end }}]</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""
'''


def main(command):
    if command[0] != _INSIDE:
        _install()
        isolate = ["unshare", "--map-root-user", "--net"]
        return subprocess.call([*isolate, sys.executable, "-m", __spec__.name, _INSIDE, *command])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with _server():
        if not _IMPORTED.exists():
            _import_model()
        return subprocess.call(command[1:], env=os.environ | {URL_VARIABLE: f"http://{_ADDRESS}"})


def _install():
    for needed in ("unshare", "ip", *([] if _PROGRAM.exists() else ["micromamba"])):
        if not shutil.which(needed):
            sys.exit(f"The tests with Ollama need `{needed}`, which is not installed.")
    if not _PROGRAM.exists():
        place = ["--prefix", _PROGRAM.parents[1], "--override-channels", "-c", "conda-forge"]
        subprocess.run(["micromamba", "create", "-qy", *place, "ollama=0.24.*=cpu*"], check=True)
    if not _IMPORTED.exists():
        _WEIGHTS.mkdir(parents=True, exist_ok=True)
        for name in _FILES:
            _download(name)


def _download(name):
    if (_WEIGHTS / name).exists():
        return
    print(f"Downloading {name}", flush=True)
    url, partial = f"https://huggingface.co/{REPOSITORY}/resolve/main/{name}", CACHE / "partial"
    download = httpx.stream("GET", url, follow_redirects=True, timeout=300)
    with download as response, partial.open("wb") as file:
        file.writelines(response.raise_for_status().iter_bytes())
    partial.rename(_WEIGHTS / name)


def _import_model():
    """The model's card holds its instructions for tool calls; its own chat template has none."""
    card = (_WEIGHTS / "README.md").read_text()
    instructions = re.search(r'system_prompt = Template\("""(.*?)"""', card, re.DOTALL)[1]
    modelfile = CACHE / "Modelfile"
    modelfile.write_text(
        _MODELFILE.replace("WEIGHTS", str(_WEIGHTS))
        .replace("THREADS", str(max(os.cpu_count() // 2, 1)))
        .replace("INSTRUCTIONS", instructions.replace("{{ tools }}", "{{ json .Tools }}"))
    )
    create = [_PROGRAM, "create", MODEL, "--file", modelfile, "--quantize", "q4_K_M"]
    subprocess.run(create, env=_environment(), check=True)
    shutil.rmtree(_WEIGHTS)


def _environment():
    return {
        "HOME": str(CACHE),
        "OLLAMA_HOST": _ADDRESS,
        "OLLAMA_MODELS": str(CACHE / "models"),
        "OLLAMA_KEEP_ALIVE": "1h",
    }


@contextmanager
def _server():
    if subprocess.check_output(["ip", "-oneline", "link", "show", "up"]).count(b"\n") != 1:
        sys.exit("Ollama is started only where nothing but loopback is up.")
    with (CACHE / "ollama.log").open("w") as log:
        server = subprocess.Popen([_PROGRAM, "serve"], env=_environment(), stdout=log, stderr=log)
    try:
        while not _is_listening():
            if server.poll() is not None:
                sys.exit(f"Ollama did not start. See {log.name}")
            time.sleep(0.1)
        yield
    finally:
        server.terminate()
        server.wait()


def _is_listening():
    with suppress(OSError), socket.create_connection(_ADDRESS.split(":")):
        return True
    return False


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
