import pytest

from shaderpipe_validate.webgpu import tint


@pytest.fixture
def without_tint(monkeypatch):
    """Starting Dawn for each shader is slow, and other tests give it all of them at once."""
    monkeypatch.setattr(tint, "locate", lambda config=None: None)
