"""Time zones. A time in a named zone is moved to its column's zone. With only an offset, it stands."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from deltarule.data.kinds.date_cells import Moment
from deltarule.data.kinds.doubts import Stray
from deltarule.data.schema import DAY, Column


def on_wall_clock(moment: Moment, column: Column, source_zone: str | None) -> float | Stray:
    """Its seconds on the column's own clock. `source_zone` is one that a frame names for its cells."""
    if moment.offset is None and (moment.zone is None or column.legacy):
        return moment.seconds
    if column.zone:
        seconds = _in_zone(moment, column.zone, column.offsets)
    else:
        seconds = _among_offsets(moment, column, source_zone)
    if seconds is None:
        zone = column.zone or "the offsets that training had"
        return Stray("unit", f"is in another time zone than {zone}")
    return seconds % DAY if moment.clock and seconds != moment.seconds else seconds


def common_zone(moments: Iterable[Moment]) -> str | None:
    """The zone that a column's cells name, if they are not marked by offsets instead."""
    names = Counter(each.zone for each in moments if each.zone or each.offset is not None)
    if "BST" in names:
        return "BST"  # whose winter is written GMT
    abbreviations = Counter({name: count for name, count in names.items() if name not in (None, "UTC")})
    if abbreviations.total() > names["UTC"]:
        return abbreviations.most_common(1)[0][0]
    return "UTC" if names["UTC"] > 9 * names[None] else None


def _in_zone(moment: Moment, zone: str, offsets: tuple[int, ...]) -> float | None:
    if not (rules := _rules(zone, moment)):
        alike = moment.zone and _without_season(moment.zone) == _without_season(zone)
        british_winter = (zone, moment.offset) == ("BST", 0)
        return moment.seconds if alike or british_winter or moment.offset in offsets else None
    seconds = min(max(moment.seconds, -6e10), 2.5e11)  # years that a datetime can hold in any zone
    written = datetime(1970, 1, 1) + timedelta(seconds=seconds)
    if moment.offset is None:
        names = {written.replace(tzinfo=rules, fold=fold).tzname() for fold in (0, 1)}
        return moment.seconds if moment.zone in names else None
    instant = (written - timedelta(minutes=moment.offset)).replace(tzinfo=UTC)
    return moment.seconds + 60 * (_minutes_east(instant.astimezone(rules)) - moment.offset)


def _among_offsets(moment: Moment, column: Column, source_zone: str | None) -> float | None:
    offsets = column.offsets
    if not offsets or moment.offset in offsets:
        return moment.seconds
    if moment.offset is None:
        return None
    rules = _rules(source_zone, moment) if source_zone else None
    seasons = {_minutes_east(datetime(2024, month, 1, tzinfo=rules)) for month in (1, 7)} if rules else set()
    if not column.legacy and (not (moment.zone or rules) or seasons & set(offsets)):
        return moment.seconds
    known = column.legacy or len(offsets) == 1  # of several, nothing says which applies
    return moment.seconds + 60 * (offsets[0] - moment.offset) if known else None


def _rules(zone: str, moment: Moment) -> tzinfo | None:
    """None for an abbreviation, which may mean several zones, and for a time with no day to judge by."""
    if zone == "UTC":
        return UTC
    try:
        return None if re.fullmatch("[A-Z]+", zone) or moment.clock else ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        return None


def _minutes_east(when: datetime) -> int:
    return round((when.utcoffset() or timedelta()).total_seconds() / 60)


def _without_season(abbreviation: str) -> str:
    """What EST and EDT share, or CET and CEST."""
    return re.sub(r"(?<=.)[SD]T$", "T", abbreviation)
