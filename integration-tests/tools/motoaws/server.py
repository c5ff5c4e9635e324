"""What every service shares, and S3, which dispatches its own calls."""
import threading

from moto.core.responses import BaseResponse
from moto.s3.exceptions import S3AccessDeniedError
from moto.s3.responses import S3Response

from .patching import corrects

LOCK = threading.RLock()


@corrects(BaseResponse)
def call_action(old, self):
    """Concurrent calls do not see each other's half-made changes. A stack's own calls take the lock one by one."""
    if self.service_name == "cloudformation":
        return old(self)
    with LOCK:
        return old(self)


@corrects(S3Response)
def _key_response(old, self, request, full_url):
    """ExpectedBucketOwner is checked, and a conditional write is one step."""
    if request.headers.get("x-amz-expected-bucket-owner", self.current_account) != self.current_account:
        raise S3AccessDeniedError()
    with LOCK:
        return old(self, request, full_url)
