"""The answer to CloudFormation: fitting it into 4096 bytes, and delivering it."""

import json
import random
import time
import urllib.error
import urllib.request
from collections.abc import Mapping
from typing import Any

from .outcome import Outcome, encoded_length, log, shortened

_MOST_BYTES = 4096
_LONGEST_LOG_PLACE = 300
_ATTEMPTS = 6
_FIRST_PAUSE_SECONDS = 0.2
_LONGEST_ATTEMPT_SECONDS = 4.0


def reply_body(
    event: Mapping[str, Any], outcome: Outcome, physical_id: str, data: Mapping[str, str], log_place: str
) -> bytes:
    body = {
        "Status": "SUCCESS" if outcome.accepted else "FAILED",
        "PhysicalResourceId": physical_id,
        **{key: event.get(key) for key in ("StackId", "RequestId", "LogicalResourceId")},
        "Data": data,
    }
    if not outcome.accepted:
        room = _MOST_BYTES - len(json.dumps({**body, "Reason": ""}))
        body["Reason"] = _reason(outcome, room, shortened(log_place, _LONGEST_LOG_PLACE))
    return json.dumps(body).encode("ascii")


def _reason(outcome: Outcome, room: int, log_place: str) -> str:
    """Whole findings while they fit, then a count of the rest. Only the worst is ever cut short."""
    findings = outcome.findings
    if not findings:
        return shortened(outcome.summary, room)
    room -= encoded_length(f" And {len(findings)} more in {log_place}.")
    text, shown = shortened(f"{outcome.summary} {findings[0]}", room), 1
    for finding in findings[1:]:
        longer = f"{text} {shortened(finding, room)}"
        if encoded_length(longer) > room:
            break
        text, shown = longer, shown + 1
    return f"{text} And {len(findings) - shown} more in {log_place}." if findings[shown:] else text


def send(url: str, body: bytes, deadline: float) -> None:
    """PUT with retries. If none arrives, raise, so that Lambda runs the request again."""
    for attempt in range(1, _ATTEMPTS + 1):
        # Leave time for another attempt after one that hangs.
        timeout = min(_LONGEST_ATTEMPT_SECONDS, max((deadline - time.monotonic()) / 2, 0.1))
        problem = _put(url, body, timeout)
        if problem is None:
            return
        log(reply_attempt=attempt, problem=problem)
        pause = _FIRST_PAUSE_SECONDS * 2 ** (attempt - 1) * random.uniform(0.5, 1)
        if attempt == _ATTEMPTS or time.monotonic() + pause >= deadline:
            raise RuntimeError(f"CloudFormation did not take the reply: {problem}.")
        time.sleep(pause)


def _put(url: str, body: bytes, timeout: float) -> str | None:
    """What went wrong, if anything. Never an error's own text, which may hold the URL."""
    try:
        # The URL is signed for an empty content type.
        request = urllib.request.Request(url, body, {"Content-Type": ""}, method="PUT")
        urllib.request.urlopen(request, timeout=timeout).close()
    except urllib.error.HTTPError as error:
        return f"HTTP {error.code}"
    except urllib.error.URLError as error:
        return type(error.reason).__name__
    except Exception as error:
        return type(error).__name__
    return None
