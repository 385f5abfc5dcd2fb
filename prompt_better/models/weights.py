"""From what follows `local:` to a GGUF file on disk."""

from __future__ import annotations

import hashlib
from pathlib import Path

from filelock import FileLock

from prompt_better.errors import ModelError, import_extra
from prompt_better.files import cache_dir, digest, read_text, stamp
from prompt_better.progress import Progress
from prompt_better.writing import write_file

_PREFERRED_FILES = ("q4_0", "q4_k_m", "q8_0")
_CHECKPOINT_FILES = ["*.safetensors", "*.json", "*.jinja"]


def find_gguf(source: str, progress: Progress) -> Path:
    """`source` is a GGUF file, a checkpoint folder, `owner/repo` or `owner/repo/file.gguf`."""
    path = Path(source).expanduser()
    if path.is_file():
        return path
    if path.is_dir():
        stamps = [(str(file.resolve()), stamp(file)) for file in sorted(path.iterdir())]
        return _converted(path, _models_dir() / f"{path.name}-{digest(stamps)[:12]}.gguf", progress)
    parts = source.split("/", 2)
    is_repository = len(parts) == (3 if source.lower().endswith(".gguf") else 2)
    if not is_repository or not parts[0][:1].isalnum() or Path(parts[0]).is_dir():
        raise ModelError(f"local:{source}: no such file. Name a GGUF file or a hub repository.")
    target = _models_dir() / (source.replace("/", "--").removesuffix(".gguf") + ".gguf")
    return target if target.exists() else _download(parts, target, progress)


def file_hash(path: Path) -> str:
    """SHA-256 of a model file, remembered for as long as the file is unchanged."""
    memo = _models_dir() / f"{digest([str(path.resolve()), stamp(path)])[:24]}.sha256"
    if not memo.exists():
        with path.open("rb") as file:
            write_file(memo, hashlib.file_digest(file, "sha256").hexdigest(), backup=False)
    return read_text(memo)


def _models_dir() -> Path:
    folder = cache_dir() / "models"
    folder.mkdir(exist_ok=True)
    return folder


def _download(parts: list[str], target: Path, progress: Progress) -> Path:
    hub = import_extra("huggingface_hub", "local")
    repository = "/".join(parts[:2])
    progress.note(f"Fetching {repository} from Hugging Face. This happens once.")
    try:
        files = parts[2:] or hub.list_repo_files(repository)
        if ready_made := _best_gguf(files):
            fetched = Path(hub.hf_hub_download(repository, ready_made))
            target.unlink(missing_ok=True)
            target.symlink_to(fetched)
            return target
        top_level = {"allow_patterns": _CHECKPOINT_FILES, "ignore_patterns": ["*/*"]}
        folder = Path(hub.snapshot_download(repository, **top_level))
    except Exception as error:  # The hub client's errors have no common base.
        reason = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"{repository} cannot be fetched: {reason} Check its name and your connection."
        ) from error
    return _converted(folder, target, progress)


def _best_gguf(files: list[str]) -> str | None:
    ggufs = sorted(name for name in files if name.lower().endswith(".gguf"))
    preferred = [name for kind in _PREFERRED_FILES for name in ggufs if kind in name.lower()]
    return next(iter(preferred + ggufs), None)


def _converted(folder: Path, target: Path, progress: Progress) -> Path:
    for module in ("gguf", "safetensors"):
        import_extra(module, "local")
    from prompt_better.models.convert import convert

    needed = ("config.json", "tokenizer.json", "*.safetensors")
    if missing := [name for name in needed if not any(folder.glob(name))]:
        raise ModelError(f"{folder} holds no model that can be converted: {missing[0]} is missing.")
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            draft = target.with_suffix(".partial")
            convert(folder, draft, lambda done: progress.step("Converting to GGUF", done))
            draft.replace(target)
    return target
