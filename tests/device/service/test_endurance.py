from support.trials import backlog_trial, kill_trial, season_trial


def test_kills_broker_crashes_and_a_cut_link_lose_and_double_nothing(tmp_path, broker):
    outcome = kill_trial(tmp_path, broker, kills=8)
    assert outcome["broker crashes"] and outcome["cuts"]
    assert outcome["distinct messages"] == outcome["messages"]
    assert outcome["heard catches"] == outcome["stored catches"] != []
    assert outcome["totals"] == outcome["undisturbed totals"]


def test_a_backlog_is_delivered_in_order_and_new_frames_follow(tmp_path, broker):
    outcome = backlog_trial(tmp_path, broker, days=8)
    assert (outcome["in order"], outcome["new frames"]) == (True, 4)


def test_photos_stay_within_the_cap_and_the_oldest_go(tmp_path):
    (tmp_path / "photos").mkdir()
    for number in range(1, 11):
        (tmp_path / f"photos/{number:08}_20260601T100000Z.jpg").write_bytes(bytes(1_000_000))
    assert season_trial(tmp_path, frames=50, max_mb=20)["most on disk, MB"] < 20
    numbers = sorted(int(path.name[:8]) for path in (tmp_path / "photos").iterdir())
    assert 1 < numbers[0] < numbers[-1] == numbers[0] + len(numbers) - 1
