"""MiniLM as a user gets it, judged by onnxruntime and Hugging Face's tokenizer."""

import json
import os
import random
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cortexel
import numpy as np
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

COMMAND = str(Path(sys.executable).with_name("cortexel"))
REPOSITORY = "Xenova/all-MiniLM-L6-v2"
MODELS = Path(__file__).resolve().parents[2] / "target" / "models"

TEXTS = [
    "The hero's rim light stays at 5600 K.",
    "Cached /obj/geo1/pyro_sim for frame-range 1001-1240 (unaffordably slow!)",
    "主灯光太亮了，请调暗一点。",
    "ライトを暖かくしてください。ｶﾞﾝﾏ",
    "조명이 너무 밝아요",
    "Set 灯光 to 50% in ショット12, s'il vous plaît",
    "Café cafe\u0301 İSTANBUL Straße ΟΔΟΣ Привет مرحبا नमस्ते สวัสดี",
    "🎬",
    "ship it👩\u200d💻now ❤\ufe0f",
    "\ufeffa\0b\x07c\td\r\ne\x85f\xa0g\u2028h\ufffdi\u200bj\ue000k\u061dl\u166dm",
    "[CLS] is text[SEP]too, as are [sep] and [[MASK]]",
    "a" * 100 + " " + "a" * 101,
    "fog " * 254,
    "fog " * 253 + "unaffordable light",
    "A long note about the shot. " * 2000,
]


def model(*arguments, folder, **environment):
    return subprocess.Popen(
        [COMMAND, "--json", "model", *map(str, arguments)],
        env={**os.environ, "CORTEXEL_MODELS": str(folder), **environment},
        stdout=subprocess.PIPE,
    )


def answer(process):
    return json.loads(process.communicate()[0])


def is_installed(folder):
    return {it["name"]: it["installed"] for it in answer(model("list", folder=folder))}["minilm"]


@pytest.fixture(scope="module")
def snapshot():
    hf_hub_download(REPOSITORY, "onnx/model.onnx")
    return Path(hf_hub_download(REPOSITORY, "tokenizer.json")).parent


@pytest.fixture(scope="module")
def installed():
    path = Path(answer(model("pull", "minilm", folder=MODELS))["path"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CORTEXEL_MODELS", str(MODELS))
        yield path


@pytest.fixture
def hub(snapshot):
    """A mirror that redirects, as the hub does. It drops the graph halfway while `cut` is set."""

    class Mirror(SimpleHTTPRequestHandler):
        def do_GET(self):
            name = self.path.removeprefix(f"/{REPOSITORY}/resolve/main")
            if name == self.path:
                server.served.append(name)
                return super().do_GET()
            self.send_response(302)
            self.send_header("Location", name)
            self.end_headers()

        def copyfile(self, source, output):
            output.write(source.read(45_000_000 if server.cut else -1))

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Mirror, directory=snapshot)) as server:
        server.cut, server.served = False, []
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def minilm(**options):
    return cortexel.Runtime.in_memory(settings={"embedder": "minilm"}, **options)


def odd_texts():
    """Characters from every script and symbol block, next to letters."""
    draw = random.Random(0)
    points = [*range(0x3400), *range(0xF900, 0x10000), *range(0x1F000, 0x20100)]
    return ["a".join(map(chr, draw.sample(points, 12))) for _ in range(60)]


def test_vectors_are_those_of_onnxruntime(installed, snapshot):
    description = json.loads((snapshot / "tokenizer.json").read_text("utf-8"))
    description["padding"], description["truncation"]["max_length"] = None, 256
    tokenizer = Tokenizer.from_str(json.dumps(description)).compile()
    session = onnxruntime.InferenceSession(snapshot / "onnx" / "model.onnx")
    texts = TEXTS + odd_texts()
    for text, vector in zip(texts, minilm().embed(texts), strict=True):
        ids = np.array([tokenizer.encode(text).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        mean = session.run(None, feed)[0][0].mean(axis=0)
        assert np.abs(vector - mean / np.linalg.norm(mean)).max() < 1e-5, ascii(text[:80])


def test_a_vector_depends_on_neither_batch_nor_threads(installed):
    one, three = minilm(threads=1), minilm(threads=3)
    alone = [one.embed([text])[0] for text in TEXTS]
    assert three.embed(TEXTS) == alone
    assert one.embed(TEXTS[::-1]) == alone[::-1]


def test_a_broken_download_installs_nothing_and_two_pulls_fetch_once(installed, hub, tmp_path):
    endpoint = f"http://127.0.0.1:{hub.server_port}"
    pull = partial(model, "pull", "minilm", folder=tmp_path, HF_ENDPOINT=endpoint)
    hub.cut = True
    assert "could not download" in answer(pull())["error"] and not is_installed(tmp_path)

    hub.cut, hub.served = False, []
    first, second = map(answer, [pull(), pull()])
    assert first == second and hub.served == ["/tokenizer.json", "/onnx/model.onnx"]
    assert Path(first["path"]).read_bytes() == installed.read_bytes() and is_installed(tmp_path)


def test_a_folder_installs_and_mends_the_model(installed, snapshot, tmp_path):
    path = Path(answer(model("pull", "minilm", "--from", snapshot, folder=tmp_path))["path"])
    with path.open("r+b") as file:
        file.write(b"damage")

    flat = tmp_path / "flat"
    flat.mkdir()
    shutil.copy(snapshot / "tokenizer.json", flat)
    (flat / "model.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    pull = partial(model, "pull", "minilm", "--from", flat, folder=tmp_path)
    assert "SHA-256" in answer(pull())["error"]
    shutil.copy(snapshot / "onnx" / "model.onnx", flat)
    assert answer(pull())["path"] == str(path) and path.read_bytes() == installed.read_bytes()
