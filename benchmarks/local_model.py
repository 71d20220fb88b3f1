"""Runs `snapframes calibrate` and a very small bench against a real vision model, served on this machine.

It shows that the OpenAI-compatible path works from end to end. It says nothing of the shapes: the model is far too
small to read them. Run it in an environment of its own, with the `snapframes` command on the path:

    python -m venv ~/smolvlm && ~/smolvlm/bin/pip install torch transformers pillow
    ~/smolvlm/bin/python benchmarks/local_model.py OUT_FOLDER
"""

import argparse
import base64
import io
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
# One tile of the model's encoder. By default it cuts an image into 17, which takes a core minutes.
SIDE_PX = 512
SUITE = ("--chars", "600", "--questions", "3")


class LocalModel:
    def __init__(self):
        import torch
        from transformers import AutoModelForImageTextToText, AutoProcessor

        torch.set_num_threads(1)
        self.processor = AutoProcessor.from_pretrained(MODEL, do_image_splitting=False)
        self.model = AutoModelForImageTextToText.from_pretrained(MODEL, dtype=torch.float32)

    def complete(self, body):
        """A Chat Completions response to a Chat Completions request."""
        messages = [{"role": one["role"], "content": blocks_of(one)} for one in body["messages"]]
        images = [image_of(block) for one in messages for block in one["content"] if block["type"] == "image"]
        prompt = self.processor.apply_chat_template(messages, add_generation_prompt=True)
        inputs = self.processor(text=prompt, images=images or None, return_tensors="pt")
        sent = inputs["input_ids"].shape[1]
        made = self.model.generate(**inputs, max_new_tokens=body["max_tokens"], do_sample=False)[0, sent:]
        message = {"role": "assistant", "content": self.processor.decode(made, skip_special_tokens=True).strip()}
        finish = "length" if len(made) >= body["max_tokens"] else "stop"
        return {
            "id": f"local-{time.time_ns()}",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": MODEL,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {"prompt_tokens": sent, "completion_tokens": len(made), "total_tokens": sent + len(made)},
        }


def blocks_of(message):
    content = message["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [{"type": "image", "data": b["image_url"]["url"]} if b["type"] == "image_url" else b for b in blocks]


def image_of(block):
    from PIL import Image

    return Image.open(io.BytesIO(base64.b64decode(block["data"].partition(",")[2]))).convert("RGB")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        data = json.dumps(self.server.model.complete(body)).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="a new folder for the profiles and results")
    out = parser.parse_args().out
    program = shutil.which("snapframes")
    if program is None or out.exists():
        sys.exit(f"{out} exists; name a new folder" if program else "the snapframes command is not on the path")
    out.mkdir(parents=True)

    def snapframes(*words):
        print(f"\n$ snapframes {' '.join(words)}", flush=True)
        return subprocess.run([program, *words], cwd=out, env={**os.environ, "NO_PROXY": "127.0.0.1"}).returncode

    snapframes("models", "qwen3-vl", "--save", "start.json")
    profile = json.loads((out / "start.json").read_text(encoding="utf-8"))
    profile |= {"window_tokens": 8192, "notes": [], "limits": profile["limits"] | {"side_px": SIDE_PX}}
    (out / "start.json").write_text(json.dumps(profile))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.model = LocalModel()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        reach = ("-m", MODEL, "--like", "start.json", "--base-url", f"http://127.0.0.1:{server.server_port}/v1")
        small = (*SUITE, "--batch", "1", "--max-output", "60", "--prices", "0,0", "--retries", "0")
        conditions = ("-c", "text", "-c", "classic", "-c", "none")
        statuses = [
            snapframes("calibrate", *reach, *small, "--seeds", "1", "-o", "profile.json"),
            snapframes("bench", "run", *reach, *small, *conditions, "--seeds", "2-3", "--misses", "-o", "results.json"),
        ]
        server.shutdown()
    # A reply that rambles on until it is cut off gives the status 1, and is as much a result here as any other.
    print(f"\nexit statuses {statuses}; the model took {time.process_time():.0f} s of CPU")
    sys.exit(0 if (out / "results.json").exists() else 1)


if __name__ == "__main__":
    main()
