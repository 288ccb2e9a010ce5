# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The forward-backward pass of edge.tags.tracing. tests/tags has the same in plain Python."""

from libc.stdint cimport int64_t, uint8_t

cdef enum:
    PRIOR, LEARN, GUESS, SLIP


def expect(
    const uint8_t[::1] answers,
    const int64_t[::1] starts,
    const int64_t[::1] skills,
    const double[:, ::1] parameters,
    double[::1] before,
    double[:, :, ::1] counts,
):
    cdef Py_ssize_t run, at, skill
    cdef double mastery, learn, if_known, if_not, later_known, later_not, known, learned, total
    with nogil:
        for run in range(skills.shape[0]):
            skill = skills[run]
            mastery, learn = parameters[skill, PRIOR], parameters[skill, LEARN]
            for at in range(starts[run], starts[run + 1]):
                before[at] = mastery
                if_known = 1 - parameters[skill, SLIP] if answers[at] else parameters[skill, SLIP]
                if_not = parameters[skill, GUESS] if answers[at] else 1 - parameters[skill, GUESS]
                mastery = mastery * if_known / (mastery * if_known + (1 - mastery) * if_not)
                mastery += (1 - mastery) * learn
            # How likely the later answers are, given the next state, up to a common factor.
            later_known = later_not = 0.5
            for at in range(starts[run + 1] - 1, starts[run] - 1, -1):
                if_known = 1 - parameters[skill, SLIP] if answers[at] else parameters[skill, SLIP]
                if_not = parameters[skill, GUESS] if answers[at] else 1 - parameters[skill, GUESS]
                learned = if_not * learn * later_known
                later_not = learned + if_not * (1 - learn) * later_not
                later_known *= if_known
                total = before[at] * later_known + (1 - before[at]) * later_not
                known = before[at] * later_known / total
                if at == starts[run]:
                    counts[skill, PRIOR, 0] += known
                    counts[skill, PRIOR, 1] += 1
                if at < starts[run + 1] - 1:
                    counts[skill, LEARN, 0] += (1 - before[at]) * learned / total
                    counts[skill, LEARN, 1] += 1 - known
                counts[skill, GUESS, 0] += (1 - known) * answers[at]
                counts[skill, GUESS, 1] += 1 - known
                counts[skill, SLIP, 0] += known * (1 - answers[at])
                counts[skill, SLIP, 1] += known
                total = later_known + later_not
                later_known, later_not = later_known / total + 1e-300, later_not / total
