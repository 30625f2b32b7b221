"""Where release 0.1.0 had the worker. New code calls `shaderpipe.device.run`."""

from shaderpipe.device.worker import AUTO, Worker, shared_worker

__all__ = ["AUTO", "Worker", "shared_worker"]
