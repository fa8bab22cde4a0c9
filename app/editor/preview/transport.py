"""Play, pause, step and reset, under the picture of a graph that changes with time."""

from collections.abc import Iterable

from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.panels.panel import Link, Panel, add_tool
from kernelgraph.app.editor.theme import theme
from kernelgraph.app.editor.widgets.labels import ElidedLabel


class Transport(Panel):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        bar = self.add_tool_bar()
        self.reset = add_tool(
            bar, "Reset (Shift+P)", "skip-backward", lambda: self.document.playback.reset()
        )
        self.play = bar.addAction("Play (P)", self.toggle)
        self.step = add_tool(bar, "Step (.)", "step-forward", lambda: self.document.playback.step())
        self.clock = ElidedLabel()
        self.clock.setIndent(6)
        bar.addWidget(self.clock)
        self._look: object = None
        theme.changed.connect(self._refresh)

    def links(self, document: Document) -> Iterable[Link]:
        return [
            (document.playback.changed, self._refresh),
            (document.shown.outcome_changed, self._refresh),
        ]

    def toggle(self) -> None:
        self.document.playback.play(not self.document.playback.is_playing)

    def _refresh(self) -> None:
        playback, timing = self.document.playback, self.document.graph.timing
        self.setHidden(not self.document.shown.last_good.is_animated)
        if (playback.is_playing, theme.name) != self._look:
            self._look = playback.is_playing, theme.name
            self.play.setIcon(theme.icon("pause" if playback.is_playing else "play"))
            self.play.setText("Pause (P)" if playback.is_playing else "Play (P)")
        frame = playback.moment.frame
        facts = [f"frame {frame:,}", f"{frame / timing.rate:.2f} s"]
        facts += [f"{timing.substeps} substeps"] * (timing.substeps > 1)
        self.clock.setText("  \u00b7  ".join(facts))
