"""What to do about each fault. None of it is advice on spraying."""

from trapline.ledger import alerts

BLINDNESS = {
    "dark": "add a lamp, or set camera.hours to daylight",
    "overexposed": "shade the card, or dim or move the lamp",
    "blurred": "clean the lens; refocus, or set camera.focus_cm",
    "blocked": "clear the lens; aim at the card",
    "frozen": "restart the camera, which sends one picture again and again",
}
CONNECTION_REMEDY = "check the address, the network, mqtt.protocol and, for TLS, the certificates"
REMEDIES = {
    alerts.CAMERA_BLIND: "look at the live view under Install",
    alerts.CARD_FULL: "hang a new card; a full one catches less, which looks like a decline",
    alerts.CARD_OLD: "hang a new card; old glue catches less, which looks like a decline",
    alerts.CLOCK_WRONG: (
        "`sudo timedatectl set-ntp true`; with no network, fit a clock battery and set the time"
    ),
    alerts.CPU_FALLBACK: 'mend the cause, or set backend = "cpu" to accept the CPU',
    alerts.DISK_LOW: "delete other files from the disk, or raise storage.max_mb",
    alerts.LIMIT_UNKNOWN: "correct the name under [alerts] in the config, or train a model on it",
    alerts.MESSAGE_REFUSED: "check the broker's ACL, and its limit on a message's size",
    alerts.MODEL_FAILED: "use `trapline model install` or `rollback`",
    alerts.OVER_LIMIT: "check under Review that they are named right, and look at the Trend",
    alerts.PHOTO_SKIPPED: "check what writes the photos; the next good one clears this",
    alerts.SOURCE_LOST: "connect the camera, and check camera.source",
    alerts.STORE_REPLACED: "the next usable photo clears this; the SD card may be failing",
    alerts.TRAP_FAILED: "read `journalctl -u trapline`; the next photo clears this",
    alerts.UNFAMILIAR_SURGE: "look at them under Review; it may be a new pest",
}
