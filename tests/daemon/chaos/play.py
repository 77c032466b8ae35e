"""Plays rounds of faults on a scene, and has the oracle check each round once all has recovered."""

import random
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from tests.daemon.chaos.scene import KINDS, Scene
from tests.running import PATIENCE, wait_for

STEPS = [
    ("stop",),
    ("kill",),
    ("freeze", 20),
    *(("reload", change) for change in ("nothing", "sources", "analysis", "ports", "refused")),
    *(("restart_broker", name) for name in ("mqtt", "nats")),
    *(
        ("cut_broker", name, losing)
        for name in ("mqtt", "nats")
        for losing in ("acknowledgements", "messages")
    ),
    ("cut_senders", 3),
    ("reconnect_senders",),
    ("resend", 8),
    ("resend", 300),
]
"""Each is a method of Scene, and its arguments. A daemon that was ended stays so until needed."""


def plan(seed):
    """Return rounds of one to four steps: every step once, more ends, and three broken devices."""
    chance = random.Random(seed)
    steps = STEPS + chance.choices([("stop",), ("kill",), ("resend", 8)], k=2)
    steps += [("break_device", kind) for kind in chance.sample(sorted(KINDS), 3)]
    chance.shuffle(steps)
    rounds = []
    while steps:
        size = chance.randint(1, 4)
        rounds.append(steps[:size])
        del steps[:size]
    return rounds


@dataclass
class Result:
    seed: int
    rounds: list
    wrongs: list = field(default_factory=list)
    totals: Counter = field(default_factory=Counter)
    log: str = ""

    def __str__(self):
        rounds = [f"  {steps}," for steps in self.rounds]
        return "\n".join([f"seed {self.seed}:", *rounds, *self.wrongs])


def play(seed, rounds=None, patience=PATIENCE):
    """Return what came of the seed's plan, or of given rounds, up to the first that fails.

    A promise has `patience` seconds to come true, so only a run that fails waits that long.
    """
    rounds = [[], *(plan(seed) if rounds is None else rounds)]
    doomed = {step[1] for steps in rounds for step in steps if step[0] == "break_device"}
    result = Result(seed, [])
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        scene = Scene(Path(folder), seed, doomed, stack)
        referee = Referee(scene, result, patience)
        try:
            for steps in rounds:
                referee.play_round(steps)
                if result.wrongs:
                    break
            else:
                referee.finish()
        except Exception as error:
            error.add_note(str(result))
            raise
        result.totals = sum((ledger.totals for ledger in scene.ledgers), Counter())
        result.log = scene.log
    return result


class Referee:
    def __init__(self, scene, result, patience):
        self._scene, self._result, self._patience = scene, result, patience
        self._began = 0.0

    def play_round(self, steps):
        scene = self._scene
        self._result.rounds.append(steps)
        self._began = time.time()
        for name, *arguments in steps:
            getattr(scene, name)(*arguments)
            scene.send(2)
            self._check_gates()
        scene.start()
        wait_for(scene.has_all_sources)
        marks = {ledger: len(ledger.device.messages) for ledger in scene.ledgers}
        self._await(lambda: [wrong for each in marks.items() for wrong in self._stalls(*each)])
        for device in scene.devices:  # From now on only the daemon's memory keeps its alarm.
            device.is_quiet = bool(device.broke_at)
        self._settle({ledger: ledger.latest_judged for ledger in scene.ledgers})
        self._await(self._lasting_alarms)

    def finish(self):
        """Stop the devices and then the daemon, which must judge their very last bytes too."""
        scene = self._scene
        self._result.rounds.append([("stop",)])
        self._began = time.time()
        with scene.lock:
            scene.send()
            sending = [ledger for ledger in scene.ledgers if not ledger.device.is_quiet]
            self._await(lambda: [f"{e.device.name}: stalls" for e in sending if not e.has_fed_all])
            alarms = scene.alarms()
            scene.stop()
            self._check_gates()
            for ledger in scene.ledgers:
                until = len(ledger.device.messages)
                self._note(ledger.check_coverage(alarms, self._began, until))
                ledger.settle(until)

    def _settle(self, untils):
        def wrongs():
            alarms = self._scene.alarms()
            found = self._scene.book.check(alarms)
            for ledger, until in untils.items():
                found += ledger.check_coverage(alarms, self._began, max(until, 0))
            return found

        self._await(wrongs)
        for ledger, until in untils.items():
            ledger.settle(max(until, 0))

    def _stalls(self, ledger, mark):
        """A gate that stayed shut would keep every other promise."""
        device = ledger.device
        if not device.is_quiet and ledger.latest_judged <= mark + 4 * bool(device.broke_at):
            yield f"{device.name}: is no longer judged"
        elif not device.broke_at and ledger.latest_passed <= mark:
            yield f"{device.name}: its gate stays shut"

    def _lasting_alarms(self):
        return [
            f"{each['stream']}: its transport alarm outlasts the fault: {each['summary']}"
            for each in self._scene.alarms()
            if each["kind"] == "transport" and not each["cleared"]
        ]

    def _await(self, find_wrongs):
        """Wait until there are none, and note those that remain."""
        wrongs = []

        def is_right():
            self._check_gates()
            wrongs[:] = find_wrongs()
            return not wrongs

        try:
            wait_for(is_right, self._patience)
        except TimeoutError:
            self._scene.log_threads()
        self._note(wrongs)

    def _check_gates(self):
        for ledger in self._scene.ledgers:
            self._note(ledger.check_gate())

    def _note(self, wrongs):
        self._result.wrongs += wrongs
