# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The inner loop of edge.events.clustering.stream, which explains the method. tests/events/clustering/reference.py has the same in plain Python."""

from libc.math cimport M_PI, cos, exp, fabs, fmax, fmin, isnan, log, sqrt
from libc.stdint cimport int64_t, uint8_t, uint64_t

cdef enum:
    MAX_OPEN = 8

cdef double KM_PER_DEGREE = 111.2
# A window is summed in integers, so that its sum does not depend on where the run began.
cdef double UNITS = 1048576


cdef struct Rules:
    Py_ssize_t window
    double pace_factor
    double burst_gap_s
    double min_pause_s
    double moved_on_share
    double max_pause_s
    double walk_km_per_s
    double drive_km_per_s
    double cost_s_per_km
    double same_spot_km
    double same_place_km


cdef struct Stream:
    Py_ssize_t count
    const double *moment
    const double *utc
    const double *lat
    const double *lon


cdef struct Pace:
    int64_t weighted_logs
    int64_t weights


cdef struct Open:
    Py_ssize_t label
    Py_ssize_t last
    Py_ssize_t anchor  # the last photo with a position, or -1
    Py_ssize_t origin  # the first such photo,
    double extent_km  # and the farthest that the event has been from it
    uint64_t cameras
    double widest_s  # the widest gap since the anchor,
    Py_ssize_t before_widest  # and the photo before that gap


cdef inline double gap_s(const Stream *s, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    cdef double apart = fabs(s.utc[b] - s.utc[a])
    return s.moment[b] - s.moment[a] if isnan(apart) else apart


cdef inline double step_s(const Stream *s, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    return fmin(s.moment[b] - s.moment[a], gap_s(s, a, b))


cdef inline void count_gap(Pace *pace, const Rules *r, double seconds, int sign) noexcept nogil:
    cdef double share = fmin(seconds / r.burst_gap_s, 1)
    cdef double weight = share * share * UNITS
    pace.weights += sign * <int64_t>weight
    pace.weighted_logs += sign * <int64_t>(weight * log(fmin(fmax(seconds, r.burst_gap_s), r.max_pause_s)))


cdef inline double paced_pause_s(const Pace *pace, const Rules *r) noexcept nogil:
    cdef double pace_s = exp(pace.weighted_logs / fmax(pace.weights, 1))
    return fmax(r.pace_factor * pace_s, r.min_pause_s)


cdef double located_pause_s(const Stream *s, const Rules *r, Py_ssize_t anchor, Py_ssize_t i) noexcept nogil:
    cdef Pace pace = Pace(0, 0)
    cdef Py_ssize_t photo
    cdef Py_ssize_t previous = anchor if anchor < i - r.window else -1
    for photo in range(max(i - r.window, 0), min(i + r.window + 1, s.count)):
        if not isnan(s.lat[photo]):
            if previous >= 0:
                count_gap(&pace, r, step_s(s, previous, photo), 1)
            previous = photo
    return paced_pause_s(&pace, r)


cdef inline double distance_km(const Stream *s, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    cdef double north = s.lat[b] - s.lat[a]
    cdef double east = fabs(s.lon[b] - s.lon[a])
    east = fmin(east, 360 - east) * cos((s.lat[a] + s.lat[b]) * (M_PI / 360))
    return KM_PER_DEGREE * sqrt(north * north + east * east)


cdef inline bint reachable(const Rules *r, double km, double seconds) noexcept nogil:
    return km <= r.same_place_km + r.drive_km_per_s * seconds


cdef bint alternates(const Stream *s, const Rules *r, Py_ssize_t anchor, Py_ssize_t i, double km) noexcept nogil:
    cdef Py_ssize_t ahead
    cdef Py_ssize_t awaited = anchor
    for ahead in range(i + 1, min(i + 1 + r.window, s.count)):
        if s.moment[ahead] - s.moment[i] > r.min_pause_s:
            break
        if distance_km(s, awaited, ahead) < km / 4:  # false when the photo ahead has no position
            if awaited == i:
                return True
            awaited = i
    return False


cdef bint continues(
    const Stream *s, const Rules *r, const Open *event, Py_ssize_t i, double km, double pause_s
) noexcept nogil:
    cdef double seconds = gap_s(s, event.anchor, i)
    cdef double cost_s = seconds + r.cost_s_per_km * fmax(0, km - r.walk_km_per_s * seconds)
    if cost_s > r.max_pause_s:
        return False
    if km > fmax(r.same_spot_km, event.extent_km):
        cost_s /= r.moved_on_share
    if cost_s > r.min_pause_s:
        if cost_s > (pause_s if event.anchor == event.last else located_pause_s(s, r, event.anchor, i)):
            return False
    return km <= r.same_place_km or (reachable(r, km, seconds) and not alternates(s, r, event.anchor, i, km))


cdef Py_ssize_t choose(
    const Stream *s, const Rules *r, const Open *events, Py_ssize_t count, Py_ssize_t i, uint64_t camera, double pause_s
) noexcept nogil:
    cdef Py_ssize_t slot, best = -1
    cdef int tier, best_tier = 3
    cdef double measure, best_measure = 0
    for slot in range(count):
        if events[slot].anchor >= 0 and not isnan(s.lat[i]):
            measure = distance_km(s, events[slot].anchor, i)
            if not continues(s, r, &events[slot], i, measure, pause_s):
                continue
            tier = 0
        else:
            measure = gap_s(s, events[slot].last, i)
            if measure > fmin(pause_s, r.max_pause_s):
                continue
            tier = 1 if events[slot].cameras & camera else 2
        if tier < best_tier or (tier == best_tier and measure < best_measure):
            best, best_tier, best_measure = slot, tier, measure
    return best


cdef void hand_over(
    const Stream *s, const Rules *r, Open *events, Py_ssize_t count, Py_ssize_t i, int64_t *labels
) noexcept nogil:
    cdef Py_ssize_t slot, photo
    cdef Open *event
    for slot in range(count):
        event = &events[slot]
        if event.last != i - 1 or event.anchor < 0 or event.widest_s <= gap_s(s, i - 1, i):
            continue
        if reachable(r, distance_km(s, event.anchor, i), gap_s(s, event.anchor, i)):
            for photo in range(event.before_widest + 1, i):
                if labels[photo] == event.label:
                    labels[photo] = i
            event.last, event.widest_s = event.before_widest, 0


def assign(
    const double[::1] moment,
    const double[::1] utc,
    const double[::1] lat,
    const double[::1] lon,
    const uint8_t[::1] camera,
    Rules rules,
    int64_t[::1] labels,
    uint8_t[::1] breaks,
):
    cdef Py_ssize_t n = moment.shape[0]
    if {utc.shape[0], lat.shape[0], lon.shape[0], camera.shape[0], labels.shape[0], breaks.shape[0]} != {n}:
        raise ValueError("all arrays must have the same length")
    if n == 0:
        return
    cdef Stream s = Stream(n, &moment[0], &utc[0], &lat[0], &lon[0])
    cdef Open events[MAX_OPEN]
    cdef Open *event
    cdef Py_ssize_t i, slot, other, count = 0, first = 1, stop = 1
    cdef Pace pace = Pace(0, 0)
    cdef uint64_t camera_bit
    cdef double pause_s, seconds
    with nogil:
        for i in range(n):
            while stop < min(i + rules.window + 1, n):
                count_gap(&pace, &rules, step_s(&s, stop - 1, stop), 1)
                stop += 1
            if first < i - rules.window:
                count_gap(&pace, &rules, step_s(&s, first - 1, first), -1)
                first += 1
            pause_s = paced_pause_s(&pace, &rules)

            breaks[i] = breaks[i] or i == 0 or step_s(&s, i - 1, i) > fmin(pause_s, rules.max_pause_s)
            if breaks[i]:
                count = 0
            camera_bit = <uint64_t>1 << (camera[i] & 63)
            slot = choose(&s, &rules, events, count, i, camera_bit, pause_s)
            if slot < 0:
                if not isnan(lat[i]):
                    hand_over(&s, &rules, events, count, i, &labels[0])
                if count < MAX_OPEN:
                    slot = count
                    count += 1
                else:
                    slot = 0
                    for other in range(1, count):
                        if events[other].last < events[slot].last:
                            slot = other
                events[slot] = Open(i, i, -1, -1, 0, 0, 0, i)

            event = &events[slot]
            seconds = gap_s(&s, event.last, i)
            if not isnan(lat[i]):
                if event.origin < 0:
                    event.origin = i
                event.extent_km = fmax(event.extent_km, distance_km(&s, event.origin, i))
                event.anchor, event.widest_s = i, 0
            elif seconds > event.widest_s:
                event.widest_s, event.before_widest = seconds, event.last
            event.last = i
            event.cameras |= camera_bit
            labels[i] = event.label
