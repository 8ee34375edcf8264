"""Per-replicate values on disk. docs/store.md describes the format."""

from gpu_cd.store.files import content_id, write_atomically
from gpu_cd.store.store import Store
from gpu_cd.store.values import Values

__all__ = ["Store", "Values", "content_id", "write_atomically"]
