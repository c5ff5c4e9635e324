"""What every service shares."""
import threading

from moto.core.responses import BaseResponse

from .patching import corrects

LOCK = threading.RLock()


@corrects(BaseResponse)
def call_action(old, self):
    """Concurrent calls do not see each other's half-made changes."""
    with LOCK:
        return old(self)
