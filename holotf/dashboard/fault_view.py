"""A finished hologram on a bench whose faults the user turns up and down."""

from functools import partial

import streamlit as st

from holotf import charts
from holotf.bench.faults import Faults
from holotf.dashboard import scenes
from holotf.dashboard.controls import FAULTS, set_values, value
from holotf.dashboard.session import session
from holotf.dashboard.widgets import button, chart, slider
from holotf.execution import get_shared_scheduler
from holotf.options import get_field_values
from holotf.result import Result


def fault_view(result: Result) -> None:
    pictures, controls = st.columns([3, 1])
    typical, sizes = get_field_values(Faults.create_typical(result.job.bench)), {}
    with controls:
        for name, control in FAULTS.items():
            shown = typical[name] if value(control) is None else value(control)
            has_none = name in ("crosstalk", "response") and result.job.bench.slm.switches_amplitude
            unused = "This panel has no phase." if has_none else None
            sizes[name] = slider(control, shown=0.0 if has_none else float(shown), step=0.01, unused=unused)
        with st.container(horizontal=True):
            button("Typical", partial(set_values, **dict.fromkeys(FAULTS.values())), help="Those of an ordinary bench.")
            button("None", partial(set_values, **dict.fromkeys(FAULTS.values(), 0.0)), help="Then turn one up.")
    simulate = partial(get_shared_scheduler().call, partial(result.with_faults, **sizes))
    faulty = session().remember(("faults", result.job.fingerprint, *sizes.values()), simulate)
    with pictures:
        chart(charts.create_picture_row(scenes.beside_flawless(result, faulty), 380), "faults")
        st.caption(
            "Simulated, with faults of random shape on top of what your bench states. Nothing is optimised again."
        )
