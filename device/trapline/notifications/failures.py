"""Say why a notification was not taken, in fixed words: Apprise's own may quote a secret."""

import re

# An HTTP status as Apprise logs it, to which ntfy adds two digits, or an SMTP reply.
_CODE = re.compile(r"(?:error=|Socket Exception: (?:\{.*: )?\()([45]\d\d)")
# The server is there, and will not take this message: it is too large, or malformed.
_OF_THE_MESSAGE = {"400", "413", "415", "422", "552", "554"}
_MEANINGS = {
    **dict.fromkeys(("401", "403", "530", "534", "535"), "it refused the password or token"),
    **dict.fromkeys(("404", "550", "553"), "it does not know the address"),
    **dict.fromkeys(_OF_THE_MESSAGE, "it refused the message"),
    "429": "it has had too many messages",
}
_SYMPTOMS = {
    "CERTIFICATE_VERIFY_FAILED": "its certificate is not trusted, or this machine's clock is wrong",
    r"\[SSL|STARTTLS extension": "it does not speak TLS on this port",
    "Name or service not known|name resolution|Failed to resolve": "its name cannot be looked up",
    "Connection refused": "it refused the connection",
    "timed out": "it does not answer",
    "(?i)connection error": "it cannot be reached",
}
# Apprise calls this a failure, but the mail went to its other recipients.
_COPY_REFUSED = re.compile(r"SMTP recipient .* was refused")


def failure_of(logged: list[str]) -> tuple[str | None, bool]:
    """Return the cause of a failure, and whether it lies in the message, from Apprise's log."""
    # The log also repeats the message, whose words say nothing of the failure.
    text = "\n".join(line for line in logged if not re.match(r".*(Payload|Headers):", line))
    if found := _CODE.search(text):
        meaning = _MEANINGS.get(found[1], "it answered with an error")
        return f"{meaning} ({found[1]})", found[1] in _OF_THE_MESSAGE
    if _COPY_REFUSED.search(text):
        return None, False
    causes = (cause for symptom, cause in _SYMPTOMS.items() if re.search(symptom, text))
    return next(causes, "it did not take the message"), False
