-- Each table of days looks for these, and most traps have none.
CREATE INDEX untrusted_frames ON frames (id) WHERE NOT clock_trusted
