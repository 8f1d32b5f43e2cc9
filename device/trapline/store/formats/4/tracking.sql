CREATE INDEX trusted_frames_by_card ON frames (card_id, time) WHERE clock_trusted
