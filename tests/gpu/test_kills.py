"""Kills and exits at random moments of background tuning. `--kills` and `--seed` choose them."""

import json
import random
import re
import shutil
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest
from background import PATIENCE_S, Background, Words, comes_true, hashes_in, ktune_processes

LANES = 10
LOOP = ["-s", "1024", "-n", "8"]
EAGER = {"KTUNE_HOT_S": "0.001", "KTUNE_GPU_SHARE": "100"}

# A run that has no tuner by then is ended all the same, and counted apart.
TUNER_PATIENCE_S = 3

# Most endings come early, where a tuning changes its state most often, and a few near its end.
MEAN_DELAY_S = 0.5
LONGEST_DELAY_S = 4


@dataclass
class Ending:
    number: int
    cache: Path
    block: int  # Each is another key, so that a cache with decisions still has some to make.
    delay_s: float  # From the tuner's start.
    kill: signal.Signals | None
    may_linger: bool  # Few may, or tuners that finish alone would crowd the GPU.


def draw_endings(count: int, seed: int, caches: list[Path]) -> list[Ending]:
    """Some runs take the next lane's cache, so that two write to it at once."""
    draw = random.Random(seed)
    return [
        Ending(
            number=number,
            cache=caches[(number + (draw.random() < 0.25)) % len(caches)],
            block=draw.randrange(32, 256),
            delay_s=min(draw.expovariate(1 / MEAN_DELAY_S), LONGEST_DELAY_S),
            kill=draw.choice([signal.SIGKILL, signal.SIGTERM, None]),
            may_linger=draw.random() < 0.2,
        )
        for number in range(count)
    ]


def decisions_in(cache: Path) -> set[Path]:
    return set(cache.glob("decisions/*/*.json"))


class Trial:
    def __init__(self, background: Background) -> None:
        self.background = background
        self.command: Words = [*background.ktune_run, background.loop, *LOOP]
        self.bare = background.hash_of("bare", [background.loop, *LOOP])
        self.seen: set[Path] = set()

    def make_caches(self) -> list[Path]:
        """Each starts with a decision, so that there is something to lose."""
        with self.background.start("first", [*self.command, "-w", "go"], **EAGER) as run:
            run.wait_for(lambda: self.background.has_winner("advance"))
            assert set(run.finish()) == {self.bare}
        self.background.expect_no_process()
        first = self.background.folder / "cache"
        return [shutil.copytree(first, first.with_name(f"cache-{lane}")) for lane in range(LANES)]

    def end_run(self, ending: Ending) -> bool:
        """Tells whether the run had a tuner when it was ended."""
        command = [*self.command, "-b", str(ending.block), "-w", "go"]
        variables = EAGER | {"KTUNE_CACHE_DIR": str(ending.cache)}
        variables |= {} if ending.may_linger else {"KTUNE_LINGER_S": "0"}
        with self.background.start(f"run-{ending.number}", command, **variables) as run:
            run.wait_for(lambda: hashes_in(run.output()) or ktune_processes(run.folder))
            comes_true(lambda: ktune_processes(run.folder), TUNER_PATIENCE_S)
            time.sleep(ending.delay_s)
            before = decisions_in(ending.cache)
            had_tuner = bool(ktune_processes(run.folder))
            if ending.kill:
                run.process.send_signal(ending.kill)
                assert run.process.wait(PATIENCE_S) == -ending.kill, (ending, run.output()[-4000:])
            else:
                assert run.finish(), ending
        assert set(hashes_in(run.output())) <= {self.bare}, ending
        assert "damaged" not in run.output(), ending
        assert before <= decisions_in(ending.cache), ending
        self.seen.update(before)
        return had_tuner

    def check_cache(self, cache: Path) -> int:
        """Runs the key that was decided last, and gives the number of decisions."""
        report = self.background.report(cache)
        assert report["damaged_left_out"] == 0
        assert not any(each.get("altered") for each in report["decisions"])
        for usage in cache.glob("usage/*.json"):
            json.loads(usage.read_text())
        decided = [each for each in report["decisions"] if "winner" in each]
        [block] = re.findall(r"block=(\d+)", max(decided, key=lambda each: each["time_s"])["key"])
        command = [*self.command, "-b", block]
        variables = {"KTUNE_CACHE_DIR": str(cache), "KTUNE_LINGER_S": "0"}
        with self.background.start(f"last-{cache.name}", command, **variables) as run:
            assert run.finish() == [self.bare]
        assert "damaged" not in run.output()
        return len(decided)


def test_kills_and_exits_during_tuning_lose_nothing(
    background: Background, pytestconfig: pytest.Config
) -> None:
    trial = Trial(background)
    caches = trial.make_caches()
    count, seed = pytestconfig.getoption("--kills"), pytestconfig.getoption("--seed")
    endings = draw_endings(count, seed, caches)
    with ThreadPoolExecutor(LANES) as pool:
        had_tuner = list(pool.map(trial.end_run, endings))
        background.expect_no_process()
        decisions = sum(pool.map(trial.check_cache, caches))
    kinds = Counter(each.kill.name if each.kill else "exit" for each in endings)
    print(f"{dict(kinds)}; {sum(had_tuner)} with a tuner; {decisions - LANES} new decisions")
    assert [path for path in trial.seen if not path.exists()] == []
    assert sum(had_tuner) >= count / 2
    background.expect_no_process()
