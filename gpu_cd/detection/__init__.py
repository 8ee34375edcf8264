"""Testing one network for a community."""

from gpu_cd.detection.detect import detect, examine
from gpu_cd.detection.findings import Detection

__all__ = ["Detection", "detect", "examine"]
