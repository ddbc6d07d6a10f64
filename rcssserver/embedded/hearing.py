"""What a player hears of the others: in full, one message a cycle from each team."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, field

from touchline.core.kernel import kernel
from touchline.core.records import LEFT, MAX_TEAM, RIGHT, Records
from touchline.protocol.messages.write_senses import write_attention, write_hear
from touchline.rcssserver.embedded.sensors import HEARING_RANGE
from touchline.soccer.geometry import direction, length, wrap


@dataclass
class Ears:
    """A listener. The sets hold sides: those that it hears, and those of whose other speakers it is told."""

    slot: int
    complete: set[int] = field(default_factory=lambda: {LEFT, RIGHT})
    partial: set[int] = field(default_factory=set)
    attends: int | None = None  # the slot of the speaker who is heard before any other
    attentions: int = 0
    attention: bytes = write_attention(None, 0)  # those two, as `sense_body` tells them
    heard: set[int] = field(default_factory=set)  # in this cycle, by `hear_at_once`

    def attend(self, slot: int | None) -> None:
        self.attends, self.attentions = slot, self.attentions + 1
        self.attention = write_attention(slot, self.attentions)

    def switch(self, on: bool, sides: set[int], mode: bytes) -> None:
        """Obey `(ear …)`, whose mode is `complete`, `partial`, the initial of either, or empty for both."""
        for name, chosen in ((b"complete", self.complete), (b"partial", self.partial)):
            if name.startswith(mode):
                (chosen.update if on else chosen.difference_update)(sides)

    def hear(
        self, worlds: Records, time: int, speech: Mapping[int, bytes], chance: random.Random | None
    ) -> list[bytes]:
        """After a step, what was said before it. Of several speakers `chance` picks one, or else the lowest shirt."""
        messages = [write_hear(time, b"self", speech[self.slot])] if self.slot in speech else []
        speakers = list(speech)
        if chance:
            chance.shuffle(speakers)
        if self.attends in speech:
            speakers.sort(key=lambda speaker: speaker != self.attends)
        ours = self.slot // MAX_TEAM
        for side in (ours, 1 - ours):
            has_room = True
            for speaker in speakers if side in self.complete else ():
                if speaker // MAX_TEAM != side or speaker == self.slot:
                    continue
                angle, in_range = speaker_direction(worlds, self.slot, speaker)
                if not in_range:
                    continue
                who = b"our %d" % (speaker % MAX_TEAM + 1) if side == ours else b"opp"
                messages.append(
                    write_hear(time, b"%d %b" % (angle, who), speech[speaker]) if has_room else write_hear(time, who)
                )
                has_room = False
                if side not in self.partial:
                    break
        return messages

    def hear_at_once(self, worlds: Records, time: int, speaker: int, text: bytes) -> bytes | None:
        """As version 7 hears: as soon as the words are spoken, and with only a direction to tell the speaker by."""
        if speaker == self.slot:
            return write_hear(time, b"self", text)
        angle, in_range = speaker_direction(worlds, self.slot, speaker)
        if not in_range or speaker // MAX_TEAM in self.heard:
            return None
        self.heard.add(speaker // MAX_TEAM)
        return write_hear(time, b"%d" % round(angle), text)


@kernel
def speaker_direction(worlds: Records, slot: int, speaker: int) -> tuple[float, bool]:
    """A speaker's direction from a listener's body, and whether it is within earshot."""
    listener = worlds[0].players[slot]
    offset = worlds[0].players[speaker].mover.pos - listener.mover.pos
    return wrap(direction(offset) - listener.body), length(offset) <= HEARING_RANGE
