"""Assignments in a kernel do what they do in a Python loop over the elements."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kernelgraph as kg

DATA = np.array([3, 1, 4, 1, 5], np.int32)
BINS = np.array([3, 1, 0, 3, 1, 3], np.int32)
COUNTS = np.bincount(BINS, minlength=5)
BODIES = np.zeros(5, [("position", "f4", 3), ("age", "i4")])


@pytest.fixture
def traced(backend):
    return lambda function: kg.kernel(function).using(backend=backend)


def set_one(data):
    data[2] = 9


def add_another(data):
    data[0] += data[2]


def add_to_the_last(data):
    data[-1] += 1


def swap(data):
    data[0], data[1] = data[1], data[0]


@pytest.mark.parametrize("function", [set_one, add_another, add_to_the_last, swap])
def test_one_that_is_the_same_for_all_elements_happens_once(traced, function):
    function(expected := DATA.copy())
    assert_array_equal(traced(function)(DATA), expected)
    grouped = traced(lambda data: kg.group(lambda own: function(own) or own, data))
    assert_array_equal(grouped(DATA), expected)


def test_one_that_reads_no_data_is_made_for_each_element_of_its_target(traced):
    def mark(data):
        data[kg.index() * 2] = 0

    assert traced(mark)(DATA).tolist() == [0, 1, 0, 1, 0]


def test_a_loop_goes_through_a_buffer_that_it_carries(traced):
    def running_total(data):
        with kg.loop(data.length - 1, sums=data) as loop:
            loop.sums[loop.index + 1] += loop.sums[loop.index]
        return loop.sums

    assert_array_equal(traced(running_total)(DATA), np.cumsum(DATA))


def test_each_elements_own_loop_counts(traced):
    def count(bins, totals):
        with kg.loop(bins):
            totals[0] += 1
        with kg.loop(3, multiple=np.int32(0)) as loop:
            totals[1] += loop.multiple
            loop.multiple += bins

    assert traced(count)(BINS, np.zeros(2, np.int32)).tolist() == [11, (0 + 1 + 2) * 11]


def test_every_one_in_a_loop_happens_in_each_iteration(traced):
    def count(bins, counts):
        with kg.loop(2):
            counts[bins] += 1
            with kg.loop(3):
                counts[bins] += 10
            counts[bins] += 100

    assert_array_equal(traced(count)(BINS, 0 * DATA), 2 * 131 * COUNTS)


def test_sums_and_extremes_lose_nothing_where_threads_meet(traced):
    def gather(bins, sums, most, least):
        sums[bins] = 2 + sums[bins]
        most[0] = kg.max(most[0], 7 - bins)
        least[0] = np.minimum(bins, least[0])

    found = traced(gather)(BINS, 0 * DATA, DATA, DATA)
    assert_array_equal(found["sums"], 2 * COUNTS)
    assert (found["most"][0], found["least"][0]) == (7, 0)


def test_adding_to_a_field_at_a_place_loses_nothing(traced):
    def hit(bins, bodies):
        bodies[bins].age += 1
        with kg.loop(2):
            bodies[bins].position.y -= 1

    after = traced(hit)(BINS, BODIES)
    assert_array_equal(after["age"], COUNTS)
    assert_array_equal(after["position"], np.outer(COUNTS, (0, -2, 0)))


def test_a_part_in_a_variable_is_a_copy(backend):
    @kg.kernel
    def without_red(photo):
        color = photo.rgb
        color.r = 0
        beside = [photo[kg.position().pixel + step] for step in ((1, 0), (0, 1))]
        beside[0].a = 0
        return kg.combine(color, beside[0].a)

    photo = kg.Texture(np.ones((2, 3, 4), np.float32), backend=backend)
    assert (np.asarray(without_red(photo)) == (0, 1, 1, 0)).all()
    assert (np.asarray(photo) == 1).all()


def test_arguments_that_get_one_value_come_back_as_themselves(backend):
    @kg.kernel
    def fill(one, other):
        one[...] = other[...] = kg.index()
        return one, other

    given = [kg.Buffer(DATA, backend=backend) for _ in range(2)]
    assert list(fill(*given)) == given


def test_a_result_keeps_its_precision_when_it_is_also_stored_in_bytes(traced):
    def show(grey, screen):
        screen[...] = bright = grey * 4
        return bright

    assert (traced(show)(np.ones((2, 2), np.float32), np.zeros((2, 2), np.uint8)) == 4).all()


def test_an_atomics_index_holds_no_choice():
    """NVIDIA's compiler fails on one."""

    def count(bins, counts):
        counts[kg.select(bins > 1, bins, 0)] += 1
        counts[2] += 1

    source = kg.compile(kg.kernel(count).trace(BINS, DATA)).source
    indices = re.findall(r"atomicAdd\(\w+\[(.*)\],", source)
    assert len(indices) == 2 and "?" not in "".join(indices)
