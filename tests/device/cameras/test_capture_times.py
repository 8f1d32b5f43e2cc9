"""Twelve photos over three days give the same days however they are named, or untrusted ones."""

import logging
from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from support.dated_photos import COPIED, PLAIN, TIMES, ZONE, copied, fallen_back, names, write
from trapline.cameras.folder import FolderCamera
from trapline.cameras.stamps import find_stamp

CLEAR = [
    PLAIN,
    "{t:%Y-%m-%d/%H-%M-%S}",
    "{t:%Y/%m/%d/%H%M%S}",
    "{t:%Y/%m/%d/%H/%M}",
    "{t:%Y-%m/%d/%H%M}",
    "{t:%Y%m%d/images/P%y%m%d%H%M%S}10",
    "{t:%Y%m%d}/cam2_{t:%H%M%S}",
    "{t:%Y-%m-%d}/001/jpg/{t:%H/%M/%S}[R][0@0][0]",
    "{t:%Y-%m-%d}/001/jpg/{t:%H/%M.%S}[M][0@0][0]",
    "{t:%Y-%m-%d}/01/{t:%H.%M.%S}",
    "hung 2026-05-01/{t:%Y-%m-%d/%H-%M-%S}",
    "10.10.10.12_01_{t:%Y%m%d%H%M%S}000_TIMING",
    "{t:%Y/%m/%d}/Trap_01_{t:%Y%m%d%H%M%S}",
    "{n:02}-{t:%Y%m%d%H%M%S}-00",
    "cam_1_02_{t:%Y_%m_%d_%H_%M_%S}",
    "SN20190412_{t:%Y%m%d_%H%M%S}",
    "{t:%Y-%m-%d %H.%M.%S}",
    "{t:%Y_%m%d_%H%M%S}_{n:03}",
    "{t:%Y-%m-%d-%H-%M-%S}-{n:02}",
    "{t.year}-{t.month}-{t.day}_{t.hour}-{t.minute}-{t.second}",
    "{t:%H-%M-%S_%Y-%m-%d}",
    "{t:%Y-%m-%d_%Hh%Mm%Ss}",
    "Screenshot {t:%Y-%m-%d at %I.%M.%S}\u202f{t:%p}",
    "WhatsApp Image {t:%Y-%m-%d at %I.%M.%S %p} (1)",
    "Screenshot_{t:%Y%m%d-%H%M%S}_Camera",
    "Photo {t:%b %d, %Y, %I %M %S %p}",
    "{t:%d %B %Y %H.%M}",
    "{t:%a %b} {t.day:2} {t:%H_%M_%S %Y}",
    "{t:%a_%b_%d_%H_%M_%S_%Z_%Y}",
    "{t:%a %d %b %I-%M-%S %p %Y}",
    "{t:%d%b%Y_%H%M%S}",
    "{t:%d-%b-%y_%H%M%S}",
    "{t:%Y/%B/%d/%H%M%S}",
    "{t:%y%m%d_%H%M%S}",
    "{t:%y-%m-%d_%H-%M-%S}",
    "{t:%Y}年{t:%m}月{t:%d}日{t:%H}时{t:%M}分{t:%S}秒",
    "PXL_{utc:%Y%m%d_%H%M%S}000.MP",
    "{utc:%Y-%m-%dT%H-%M-%S}.000Z",
    "{utc:%Y%m%d_%H%M%S}_UTC",
    "{t:%Y%m%dT%H%M%S%z}",
    "{west:%Y%m%dT%H%M%S%z}",
    "{unix}",
    "esp32-cam_{unix}000",
]
AMBIGUOUS = {
    "{t:%d-%m-%Y_%H.%M.%S}": "day-first",
    "{t:%m-%d-%Y-%H-%M-%S}": "month-first",
    "{t:%d.%m.%y %H.%M}": "day-first",
    "{t:%d%m%Y_%H%M%S}": "day-first",
    "{t:%m%d%y%H%M%S}": "month-first",
    "{t:%d-%m-%Y/%H-%M-%S}": "day-first",
    "{t.month}_{t.day}_{t:%Y %I_%M_%S %p}": "month-first",
}
DAY_ONLY = [
    "IMG-{t:%Y%m%d}-WA{n:04}",
    "{t:%Y-%m-%d}/IMG_{n}",
    "{t:%y-%m-%d}/IMG_{n}",
    "{t:%Y-%m-%d}/{n:04}",
    "{t:%Y%m%d}_{n:06}",
    "{t:%Y%m%d}_{late:04}",
    "{t:%Y-%m-%d}_07-00-00/picture{n}",
]
UNDATED = [
    "IMG_{n}",
    "100MEDIA/0601{n:04}",
    "SN20190412_{n:04}",
    "20190412_{n:04}",
    "2026{high:04}",
    "1534567890_{n}",
    "day{t.day}/{t:%H-%M}-15",
    "hung20260530/IMG_0012{n:02}",
    "{t:%d}-juni-{t:%Y-%H-%M-%S}",
    "{t:%d} juin {t:%Y/%H-%M-%S}",
    "17000000{n:02}",
    "juin {t:%d %H_%M_%S %Y}",
    "100101_{n:06}",
    "2026-05-30_07-00-00_{n:03}",
]


def poll(folder, **settings):
    return FolderCamera(folder, ZONE, lambda _: False, settle_s=0, **settings).poll()


def read(frames):
    return [(frame.name, frame.time if frame.is_dated else None) for frame in frames]


@pytest.mark.parametrize("form", CLEAR)
def test_names_give_the_times_of_a_copied_folder(tmp_path, form):
    write(tmp_path, names(form), copied())
    assert read(poll(tmp_path)) == list(zip(names(form), TIMES, strict=True))


@pytest.mark.parametrize("form", [*AMBIGUOUS, *DAY_ONLY, *UNDATED])
def test_real_file_times_settle_what_names_leave_open(tmp_path, form):
    write(tmp_path, names(form), TIMES)
    assert read(poll(tmp_path)) == list(zip(names(form), TIMES, strict=True))


@pytest.mark.parametrize(("form", "order"), AMBIGUOUS.items())
def test_an_order_of_day_and_month_is_not_guessed(tmp_path, caplog, form, order):
    write(tmp_path, names(form), copied())
    assert read(poll(tmp_path)) == [(name, None) for name in names(form)]
    assert caplog.text.count("set camera.date_order") == 1
    assert [time for _, time in read(poll(tmp_path, date_order=order))] == TIMES
    thirteenth = TIMES[0].replace(day=13)
    write(tmp_path, names(form, [thirteenth]), [COPIED])
    assert [time for _, time in read(poll(tmp_path))] == [*TIMES, thirteenth]


@pytest.mark.parametrize("form", DAY_ONLY)
def test_a_date_with_a_counter_gives_the_day_and_the_order(tmp_path, form):
    write(tmp_path, names(form), copied())
    days = [(name, time and time.astimezone(ZONE).day) for name, time in read(poll(tmp_path))]
    assert days == [(name, time.day) for name, time in zip(names(form), TIMES, strict=True)]


@pytest.mark.parametrize("form", UNDATED)
@pytest.mark.parametrize("modified", [copied(), [COPIED] * 12])
def test_a_copy_gives_no_times(tmp_path, form, modified):
    write(tmp_path, names(form), modified)
    assert read(poll(tmp_path)) == [(name, None) for name in names(form)]


@pytest.mark.parametrize("folder", ["2026-06-01", "2026/06/01"])
def test_the_sources_own_name_dates_times_but_not_counters(tmp_path, folder):
    write(tmp_path / "a" / folder, names("{t:%H-%M-%S}", TIMES[:4]), copied())
    assert [time for _, time in read(poll(tmp_path / "a" / folder))] == TIMES[:4]
    write(tmp_path / "b" / folder, names("IMG_{n}"), copied())
    assert not any(frame.is_dated for frame in poll(tmp_path / "b" / folder))


@pytest.mark.parametrize("form", [PLAIN, *AMBIGUOUS, "{unix}", *DAY_ONLY[:2]])
def test_the_reading_does_not_flip_as_a_folder_grows_and_the_trap_restarts(tmp_path, form):
    done, seen = set(), []
    for index, name in enumerate(names(form)):
        if index % 5 == 0:
            camera = FolderCamera(tmp_path, ZONE, done.__contains__, settle_s=0)
            assert camera.poll() == []
        write(tmp_path, [name], [TIMES[index]])
        seen += camera.poll()
        done.add(seen[-1].version)
    assert read(seen) == list(zip(names(form), TIMES, strict=True))


def test_a_photo_that_arrives_by_itself_has_a_time_and_a_batch_has_none(tmp_path):
    done = set()
    camera = FolderCamera(tmp_path, ZONE, done.__contains__, settle_s=0)
    camera.poll()
    for batch, is_dated in ((["1"], True), (["2"], True), (["3", "4", "5"], False), (["6"], True)):
        for name in batch:
            Image.new("RGB", (8, 8)).save(tmp_path / f"{name}.jpg")
        frames = camera.poll()
        assert [frame.is_dated for frame in frames] == [is_dated] * len(batch)
        done.update(frame.version for frame in frames)


def arriving(folder, paths, modified, exif=None):
    """Return the frames of photos that arrive one by one, with a restart before each."""
    done, seen = set(), []
    for index, name in enumerate(paths):
        camera = FolderCamera(folder, ZONE, done.__contains__, settle_s=0)
        camera.poll()
        write(folder, [name], modified[index:], exif and exif[index:])
        seen += camera.poll()
        done.add(seen[-1].version)
    return seen


# No two have the same minute, so that their names differ whatever else those leave out.
DRIFTING = [time + timedelta(minutes=n) for n, time in enumerate(TIMES)]


def in_folders(*days, form="IMG_{n:04}"):
    return [f"2026-06-{days[n // 4]:02}/{name}" for n, name in enumerate(names(form, DRIFTING))]


@pytest.mark.parametrize(
    "paths",
    [
        in_folders(2, 2, 3),
        in_folders(1, 1, 3),
        in_folders(9, 9, 16),
        in_folders(1, 1, 3, form="{t:%H-%M-%S}"),
        names("{t:%Y-%m-%d_%I-%M-%S}", DRIFTING),
        [f"{1500000000 + 3731 * n}.jpg" for n in range(12)],
    ],
    ids=lambda paths: paths[5],
)
def test_real_file_times_win_over_a_reading_that_they_contradict(tmp_path, paths):
    write(tmp_path, paths, DRIFTING)
    assert read(poll(tmp_path)) == list(zip(paths, DRIFTING, strict=True))


@pytest.mark.parametrize("days", [(2, 2, 3), (1, 1, 3)])
def test_folders_of_downloads_with_photos_of_the_daytime_only(tmp_path, days):
    times = [time.replace(hour=8 + 3 * (n % 4)) for n, time in enumerate(DRIFTING)]
    write(tmp_path, in_folders(*days), times)
    assert read(poll(tmp_path)) == list(zip(in_folders(*days), times, strict=True))


def test_deleted_photos_do_not_make_a_counter_wrap_round(tmp_path):
    paths = [f"IMG_{n:03}.jpg" for n in (1, 2, 300, 700, 998, 999)]
    write(tmp_path, paths, copied())
    assert [frame.name for frame in poll(tmp_path)] == paths


def test_ids_that_spread_wider_than_their_files_are_not_trusted(tmp_path):
    paths = [f"{1500000000 + 373100 * n}.jpg" for n in range(12)]
    write(tmp_path, paths, TIMES)
    assert read(poll(tmp_path)) == [(path, None) for path in paths]


def test_a_visits_folder_gives_no_trusted_wrong_day_as_it_grows(tmp_path):
    frames = arriving(tmp_path, in_folders(1, 2, 2), DRIFTING)
    assert [time for _, time in read(frames)] == [*DRIFTING[:8], None, *DRIFTING[9:]]


@pytest.mark.parametrize("days", [2, 5.5, 400])
def test_a_file_clock_that_is_behind_does_not_overrule_names(tmp_path, days):
    write(tmp_path, in_folders(1, 2, 3), [time - timedelta(days=days) for time in TIMES])
    assert read(poll(tmp_path)) == [(path, None) for path in in_folders(1, 2, 3)]


def in_a_batch(time, n, day, hour, pause_s):
    return time.replace(day=day, hour=hour, minute=30) + timedelta(seconds=n * pause_s)


LATE = {
    "hours": lambda t, n: t + timedelta(hours=5),
    "half a day": lambda t, n: t + timedelta(hours=12),
    "a day": lambda t, n: t + timedelta(days=1),
    "uneven": lambda t, n: t + timedelta(minutes=55 * (n % 3)),
    "nightly": lambda t, n: in_a_batch(t, n, t.day + 1, 2, 1),
    "nightly and slow": lambda t, n: in_a_batch(t, n, t.day, 23, 40),
    "an outage": lambda t, n: in_a_batch(t, n, 2, 21, 40) if 2 <= n <= 7 else t,
    "a slow copy": lambda t, n: COPIED + timedelta(days=60, seconds=40 * n),
    "another zone": lambda t, n: t - timedelta(hours=10),
}


@pytest.mark.parametrize("late", LATE)
@pytest.mark.parametrize("form", [PLAIN, "{unix}", "{t:%Y-%m-%d}/IMG_{n}"])
@pytest.mark.parametrize("hours", [(0, 8, 12, 20), (6, 8, 10, 12)])
def test_late_files_do_not_spoil_right_names(tmp_path, late, form, hours):
    times = [time.replace(hour=hours[n % 4]) for n, time in enumerate(TIMES)]
    write(tmp_path, names(form, times), [LATE[late](time, n) for n, time in enumerate(times)])
    paths, found = zip(*read(poll(tmp_path)), strict=True)
    assert list(paths) == names(form, times)
    assert [time and time.astimezone(ZONE).date() for time in found] == [t.date() for t in times]
    assert "IMG" in form or list(found) == times


@pytest.mark.parametrize("pause_s", [31, 40, 60, 200])
@pytest.mark.parametrize("number", [2, 12])
def test_a_slow_copy_gives_no_times(tmp_path, caplog, pause_s, number):
    paths = names("IMG_{n}")[:number]
    write(tmp_path, paths, [COPIED + timedelta(seconds=pause_s * n) for n in range(number)])
    assert read(poll(tmp_path)) == [(path, None) for path in paths]
    assert "cp -p" in caplog.text


def test_a_slow_copy_does_not_spoil_the_times_of_the_photos_that_follow_it(tmp_path):
    slowly = [TIMES[3] + timedelta(seconds=40 * n) for n in range(4)]
    write(tmp_path, names("IMG_{n}"), slowly + TIMES[4:])
    assert [time for _, time in read(poll(tmp_path))] == [None] * 4 + TIMES[4:]


@pytest.mark.parametrize(("days", "pause_s"), [(1, 300), (1, 600), (3, 60)])
def test_a_camera_is_slower_than_a_copy_or_goes_on_for_longer(tmp_path, days, pause_s):
    times = [TIMES[1] + timedelta(day, pause_s * n) for day in range(days) for n in range(5)]
    write(tmp_path, names("IMG_{n}", times), times)
    assert [time for _, time in read(poll(tmp_path))] == times


@pytest.mark.parametrize(
    ("photos_by_day", "trusted"),
    [
        ({3: 12}, []),
        ({1: 8, 3: 4}, []),
        ({2: 4, 9: 4, 16: 4}, []),
        ({2: 8, 3: 4}, [3]),
        ({1: 1, 2: 8, 3: 3}, [1, 2, 3]),
        ({1: 4, 2: 4, 9: 4, 10: 4}, [1, 2, 9, 10]),
        ({2: 2, 9: 2, 16: 1}, [2, 9, 16]),
    ],
)
def test_a_copied_folder_may_be_named_for_a_visit(tmp_path, photos_by_day, trusted):
    days = [day for day, number in photos_by_day.items() for _ in range(number)]
    paths = [f"2026-06-{day:02}/IMG_{n}.jpg" for n, day in enumerate(days)]
    write(tmp_path, paths, [COPIED] * len(paths))
    found = [(path, time and time.astimezone(ZONE).day) for path, time in read(poll(tmp_path))]
    assert found == [(p, d if d in trusted else None) for p, d in zip(paths, days, strict=True)]


@pytest.mark.parametrize("hours", [(8, 11, 14, 17), (1, 7, 13, 20)])
def test_a_copy_with_a_twelve_hour_clock_in_its_names_is_not_trusted(tmp_path, caplog, hours):
    times = [time.replace(hour=hours[n % 4]) for n, time in enumerate(DRIFTING)]
    write(tmp_path, names("{t:%Y-%m-%d_%I-%M-%S}", times), copied())
    assert [frame.is_dated for frame in poll(tmp_path)] == [False] * 12
    assert "morning from afternoon" in caplog.text


def test_one_photo_a_day_is_in_order_whatever_its_hour_means(tmp_path):
    times = [time.replace(hour=hour) for time, hour in zip(TIMES[::4], (10, 3, 10), strict=True)]
    write(tmp_path, names(PLAIN, times), copied())
    assert [time for _, time in read(poll(tmp_path))] == times


def test_the_log_says_once_that_file_times_date_the_photos(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    write(tmp_path / "named", names(PLAIN), TIMES)
    write(tmp_path / "counted", names("IMG_{n}"), TIMES)
    for folder, lines in (("named", 0), ("counted", 1)):
        poll(tmp_path / folder)
        assert caplog.text.count("dated by the files' own times") == lines


@pytest.mark.parametrize("to", ["2000-01-01", "2015-01-01", "2019-07-14", "2026-05-20"])
@pytest.mark.parametrize(("first", "last"), [(8, 12), (4, 8)])
def test_a_clock_that_falls_back_keeps_its_photos_in_place(tmp_path, to, first, last):
    shown = fallen_back(datetime.fromisoformat(to).replace(tzinfo=ZONE), first, last)
    expected = [None if first <= n < last else time for n, time in enumerate(TIMES)]
    write(tmp_path / "exif", names("IMG_{n}"), copied(), exif=shown)
    write(tmp_path / "files", names("IMG_{n}"), shown)
    for folder in ("exif", "files"):
        assert read(poll(tmp_path / folder)) == list(zip(names("IMG_{n}"), expected, strict=True))


@pytest.mark.parametrize(
    ("form", "modified", "to"),
    [
        (PLAIN, TIMES, (2015, 3, 1)),
        (PLAIN + "_{n}", copied(), (2015, 3, 1)),
        (PLAIN, copied(), (2015, 1, 1)),
        (PLAIN, copied(), (2000, 1, 1)),
        ("{t:%Y/%m/%d/%H%M%S}", copied(), (1970, 1, 1)),
    ],
)
def test_a_clock_that_falls_back_in_the_names(tmp_path, form, modified, to):
    paths = names(form, fallen_back(datetime(*to, tzinfo=ZONE)))
    write(tmp_path, paths, modified)
    assert read(poll(tmp_path)) == list(zip(paths, [*TIMES[:8], *[None] * 4], strict=True))


@pytest.mark.parametrize("year", [2000, 2020])
def test_file_times_that_agreed_with_exif_take_over_when_it_falls_back(tmp_path, year):
    paths, shown = names("IMG_{n}"), fallen_back(datetime(year, 1, 1, tzinfo=ZONE))
    expected = list(zip(paths, TIMES, strict=True))
    assert read(arriving(tmp_path, paths, TIMES, shown)) == expected
    assert read(poll(tmp_path)) == expected
    write(tmp_path, paths, [COPIED + timedelta(seconds=40 * n) for n in range(12)], shown)
    assert [time for _, time in read(poll(tmp_path))] == [*TIMES[:8], *[None] * 4]


def test_a_counter_that_wraps_round_keeps_its_order_and_is_no_fault_of_the_clock(tmp_path):
    paths = [f"IMG_{(9994 + n) % 9999 + 1:04}.jpg" for n in range(12)]
    write(tmp_path, paths, copied())
    assert read(poll(tmp_path)) == [(path, None) for path in paths]
    write(tmp_path, paths, copied(), exif=TIMES)
    assert read(poll(tmp_path)) == list(zip(paths, TIMES, strict=True))


@given(
    st.datetimes(datetime(2005, 1, 1), datetime(2037, 1, 1), timezones=st.just(ZONE)),  # noqa: DTZ001
    st.sampled_from([form for form in (*CLEAR, *AMBIGUOUS) if "{t:" in form and "%y" not in form]),
)
def test_the_true_day_is_among_the_readings_of_a_name(time, form):
    assert time.date() in find_stamp(names(form, [time])[0][:-4]).dates.values()
