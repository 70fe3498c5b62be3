"""Models of what passes values between threads and tasks: queues, futures and their kin."""

from __future__ import annotations

import collections
from _thread import _count

from heal_guard.resolve import UNKNOWN, is_known, peek
from heal_guard.taint.models import changes, storing
from heal_guard.taint.models.evaluation import Evaluation
from heal_guard.taint.models.program_calls import callbacks
from heal_guard.taint.models.standard import model
from heal_guard.taint.state.plan import Call
from heal_guard.taint.values import Value, bag, one_of, sequence


@model("{queue,asyncio}.{Queue,SimpleQueue}.{put,put_nowait}")
def _put(ev: Evaluation, call: Call) -> Value | None:
    assert call.receiver is not None
    queue, item, cause = call.receiver.obj, call.args[0], call.control or call.receiver.taint
    if ev.is_quiet:
        return Value(None)
    if cause is not None or (type(queue).__name__ == "PriorityQueue" and ev.members.deep(item)):
        changes.taint_whole(ev, queue, cause or ev.members.deep(item))
    elif ev.members.deep(item):
        storing.hold_back(ev, queue, item)
    return Value(None)


@model("{queue,asyncio}.{Queue,SimpleQueue}.{get,get_nowait}", 0)
def _take(ev: Evaluation, call: Call) -> Value:
    assert call.receiver is not None
    queue, plan = call.receiver, ev.plan
    if call.control is not None and not ev.is_quiet:
        changes.taint_whole(ev, queue.obj, call.control)
    shadow = ev.heap.shadows.get(id(queue.obj))
    members = shadow.draft.others if shadow and shadow.draft else []
    taint = queue.taint or (shadow and (shadow.whole or shadow.every)) or None
    waiting = next(filter(is_known, (peek(queue.obj, name) for name in ("queue", "_queue"))), None)
    # With one thread there is no doubt about which item comes next.
    if type(waiting) is collections.deque and waiting and _count() == 0 and not ev.repeats:
        if not (plan.is_adding_only or plan.waits or ev.size_before(waiting)[1]):
            head = waiting[0]
            return Value(head, taint or ev.members.settle(one_of(members), head))
    plan.waits = True
    return one_of(members, taint)


@model("{queue,asyncio}.{Queue,SimpleQueue}.{empty,full,qsize,task_done,join}", 0)
@model("{concurrent,asyncio}.Future.{done,cancelled,running}", 0)
def _state_of(ev: Evaluation, call: Call) -> Value:
    assert call.receiver is not None
    return Value(
        taint=call.receiver.taint
        if call.name in ("done", "join")
        else ev.members.shape(call.receiver)
    )


@model("{concurrent,asyncio}.Future.result asyncio.Task.result", 0)
def _result(ev: Evaluation, call: Call) -> Value:
    assert call.receiver is not None
    return outcome(ev, call.receiver)


@model("asyncio.{run,wait_for,shield} asyncio.AbstractEventLoop.run_until_complete")
def _run(ev: Evaluation, call: Call) -> Value:
    return outcome(ev, call.args[0])


@model("asyncio.gather", 0)
def _gather(ev: Evaluation, call: Call) -> Value:
    results = [outcome(ev, each) for each in call.args + call.spread]
    return (bag if call.spread else sequence)(list, results)


@model("asyncio.{create_task,ensure_future} asyncio.{AbstractEventLoop,TaskGroup}.create_task")
def _task(ev: Evaluation, call: Call) -> Value:
    outcome(ev, call.args[0])
    return call.args[0] if call.args[0].obj is UNKNOWN else Value(taint=call.args[0].taint)


@model("concurrent.ThreadPoolExecutor.submit asyncio.to_thread")
@model("asyncio.AbstractEventLoop.run_in_executor")
def _submit(ev: Evaluation, call: Call) -> Value | None:
    keys = callbacks(ev, call)
    return one_of(ev.plan.expect(keys[0]), call.args[0].taint) if keys else None


def outcome(ev: Evaluation, pending: Value) -> Value:
    """What comes of a future or a coroutine."""
    obj, plan = pending.obj, ev.plan
    plan.waits = True
    key = pending.code or ev.store.deferred.key_of(obj)
    if key is not None:
        ev.store.deferred.listen(key, plan)
        return one_of(plan.expect(key), pending.taint)
    if pending.pick is not None and pending.taint is None and not ev.is_quiet:
        held = ev.members.candidates(pending.pick)
        return (
            one_of([outcome(ev, each) for each in held]) if any(map(_is_pending, held)) else pending
        )
    if not _is_pending(pending):
        return pending
    shadow = ev.heap.shadows.get(id(obj))
    taint = pending.taint or (shadow.whole if shadow else None)
    ev.at_risk(taint, "other")
    if peek(obj, "_state") == "FINISHED" and peek(obj, "_exception") is None:
        return Value(peek(obj, "_result"), taint)
    return Value(taint=taint or ev.members.deep(pending))


def _is_pending(value: Value) -> bool:
    return (
        value.code is not None
        or hasattr(type(value.obj), "add_done_callback")
        or hasattr(type(value.obj), "__await__")
    )
