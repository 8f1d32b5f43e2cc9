"""What each alert is called, and what to do about it. None of it is advice on spraying."""

from trapline.messages import conditions

# Each follows "the picture" or "the last photo".
SYMPTOMS = {
    "dark": "is dark",
    "overexposed": "is overexposed",
    "blurred": "is blurred",
    "blocked": "is blocked",
    "frozen": "is frozen",
    "no_card": "shows no card",
    "too_far": "shows the card from too far away",
    "fogged": "is fogged",
    "no_colour": "has no colour to name a species by",
    "unrecognised": "shows neither the known card nor clearly a new one",
}
BLINDNESS = {
    "dark": "check the lamp; if there is none, add one, or set camera.hours to daylight",
    "overexposed": "shade the card, or dim or move the lamp",
    "blurred": "clean the lens; refocus, or set camera.focus_cm",
    "blocked": "clear the lens; aim at the card",
    "frozen": "restart the camera, which sends one picture again and again",
    "no_card": "hang a card and aim at it; if one is in view, mark it with camera.roi",
    "too_far": "move the camera nearer to the card, or raise its resolution",
    "fogged": "dry the lens and its window; put desiccant in the housing",
    "no_colour": "light the card with a white lamp, or set camera.hours to daylight",
    "unrecognised": "steady the card and dry the lens; if the card is new, say so under Card",
}
CONNECTION_REMEDY = "check the address, the network, mqtt.protocol and, for TLS, the certificates"
TITLES = {
    conditions.CAMERA_BLIND: "The camera is blind",
    conditions.CARD_FULL: "The card is full",
    conditions.CARD_OLD: "The card is old",
    conditions.CLOCK_WRONG: "The clock is wrong",
    conditions.CPU_FALLBACK: "The GPU is not used",
    conditions.DISK_LOW: "The disk is nearly full",
    conditions.LIMIT_UNKNOWN: "A limit is not watched",
    conditions.MESSAGE_REFUSED: "A message was refused",
    conditions.MODEL_FAILED: "The new model failed",
    conditions.NOTIFY_FAILED: "Alerts do not arrive",
    conditions.OVER_LIMIT: "Over your limit",
    conditions.PHOTO_SKIPPED: "A photo was skipped",
    conditions.SOURCE_LOST: "No pictures",
    conditions.SPECIES_UNRELIABLE: "A taught species is no longer counted",
    conditions.STORE_REPLACED: "Records were lost",
    conditions.TEACHING_FAILED: "The trap cannot learn",
    conditions.TRAP_FAILED: "The trap had stopped",
    conditions.UNFAMILIAR_SURGE: "Many unfamiliar insects",
}
REMEDIES = {
    conditions.CAMERA_BLIND: "look at the live view under Install",
    conditions.CARD_FULL: "hang a new card; a full one catches less, which looks like a decline",
    conditions.CARD_OLD: "hang a new card; old glue catches less, which looks like a decline",
    conditions.CLOCK_WRONG: (
        "run `sudo timedatectl set-ntp true`; with no network, fit a clock battery and set the time"
    ),
    conditions.CPU_FALLBACK: 'mend the cause, or set backend = "cpu" to accept the CPU',
    conditions.DISK_LOW: "delete other files from the disk, or raise storage.max_mb",
    conditions.LIMIT_UNKNOWN: "correct the name under [alerts] in the config, or teach it",
    conditions.MESSAGE_REFUSED: "check the broker's ACL, and its limit on a message's size",
    conditions.MODEL_FAILED: "use `trapline model install` or `rollback`",
    conditions.NOTIFY_FAILED: "check the network and notify.urls; try `trapline check --send-test`",
    conditions.OVER_LIMIT: "check their names under Review, then inspect the plants near the trap",
    conditions.PHOTO_SKIPPED: "check what writes the photos; the next good one clears this",
    conditions.SOURCE_LOST: "connect the camera, and check camera.source",
    conditions.SPECIES_UNRELIABLE: "name more of its guesses under Review, or forget it there",
    conditions.STORE_REPLACED: "the next usable photo clears this; the SD card may be failing",
    conditions.TEACHING_FAILED: "read `journalctl -u trapline`; the trap keeps trying",
    conditions.TRAP_FAILED: "read `journalctl -u trapline`; the next photo clears this",
    conditions.UNFAMILIAR_SURGE: "look at them under Review; it may be a new pest",
}
