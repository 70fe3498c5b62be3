"""Attributes and items of abstract values."""

from heal_guard.effects import streams
from heal_guard.resolve import UNKNOWN
from heal_guard.secret_names import is_secret_name
from heal_static.machine import Machine
from heal_static.snapshot import Thing
from heal_static.state import ANY, CONTAINERS, OPAQUE, PLAIN, Value, either, join_all, one, possibly


class Objects(Machine):
    def invoke(self, function: Value, *args: Value) -> Value:
        """Call a function of the program's, for a property or a special method."""
        raise NotImplementedError

    def named(self, dotted: str) -> Value:
        """Part of a library that is not loaded, or that the snapshot left out."""
        return self.state.make(Thing(kind="library", dotted=dotted))

    def on_class(self, kind: int | None, name: str, after: int | None = None) -> Value | None:
        order = self.state.things[kind].bases if kind else []
        order = order[order.index(after) + 1 :] if after in order else order
        return next(filter(None, (self.state.read(base, name) for base in order)), None)

    def special(self, value: Value, name: str) -> Value | None:
        """The program's own special method."""
        found = [self.on_class(self.state.things[each].of_class, name) for each in value.things]
        return join_all(filter(None, found)) if any(found) else None

    def attribute(self, owner: Value, name: str) -> Value:
        found = (self._attribute(number, one(number, owner.taint), name) for number in owner.things)
        return join_all(found, OPAQUE).under(owner.taint)

    def _attribute(self, number: int, this: Value, name: str) -> Value:
        state = self.state
        thing = state.things[number]
        own = state.read(number, name) if thing.kind in ("module", "object", "function") else None
        if own is not None:
            return own
        if submodule := self.modules.get(f"{thing.dotted}.{name}"):
            return state.of(submodule)
        if thing.kind in ("module", "library") and not (thing.is_in_scope or thing.callee):
            return self.named(f"{thing.dotted}.{name}")
        if shared := self.on_class(number if thing.kind == "class" else thing.of_class, name):
            return self.bound(shared, this)
        if self.special(this, "__getattr__"):
            return self.lose_sight(f"`.{name}` is computed", this)
        kind = state.class_of(thing)
        if kind is not None and kind.package == "pathlib" and name != "parents":
            return this if name == "parent" else PLAIN
        return Value(taint=possibly(state.deep(this)))

    def bound(self, member: Value, this: Value) -> Value:
        """A class's member, as it is got through `this`."""
        state = self.state
        thing, owner = state.thing(member), state.thing(this)
        function = state.of(thing.function or 0)
        if thing.kind == "method" and thing.receiver is None:
            if thing.dotted == "staticmethod":
                return function
            kind = this.only if owner.kind == "class" else owner.of_class
            return state.make(Thing(kind="method", function=thing.function, receiver=kind))
        if owner.kind == "class":
            return member
        if thing.kind == "property":
            return self.invoke(function, this).under(member.taint)
        if thing.kind == "function" or (thing.kind == "library" and thing.function):
            method = state.make(Thing(kind="method", function=member.only, receiver=this.only))
            return method.under(member.taint)
        if thing.kind == "object" and (state.is_foreign(thing) or self.special(member, "__get__")):
            return self.lose_sight("a descriptor is not followed", this, member)
        return member

    def set_attribute(self, owner: Value, name: str, value: Value) -> None:
        state = self.state
        for number in owner.things:
            thing = state.things[number]
            shared = self.on_class(thing.of_class, name) or PLAIN
            is_managed = state.thing(shared).kind == "property" or self.special(shared, "__set__")
            if is_managed or self.special(owner, "__setattr__"):
                self.touch(owner, self.lose_sight(f"setting `.{name}` runs code", value).taint)
            self._put(number, name, value.under(owner.taint), f"`.{name}`", owner.only is None)

    def key_of(self, number: int, key: Value) -> str | None:
        state, index = self.state, key.constant
        thing = state.things[number]
        if index is UNKNOWN or thing.kind not in ("dict", "sequence"):
            return None
        if thing.kind == "dict":
            return repr(index)
        if type(index) is not int or ANY in state.store.get(number, {}):
            return None
        size = len(list(state.members(number)))
        return str(index) if index >= 0 else str(index + size) if thing.is_whole else None

    def item(self, owner: Value, key: Value) -> Value:
        state, found = self.state, []
        for number in owner.things:
            place = self.key_of(number, key)
            exact = None if place is None else state.read(number, place)
            found.append(exact or state.element(one(number)))
        return join_all(found, PLAIN).under(either(owner.taint, state.deep(key)))

    def set_item(self, owner: Value, key: Value, value: Value) -> None:
        self.touch(owner, self.state.deep(key))
        for number in owner.things:
            place = self.key_of(number, key)
            if place is None or self.state.held(number, place) is None:
                self.touch(one(number), self.state.control)
            shown = f"the item {place}" if place else "a container"
            is_weak = place is None or owner.only is None
            self._put(number, place or ANY, value.under(owner.taint), shown, is_weak)

    def _put(self, number: int, key: str, value: Value, shown: str, is_weak: bool) -> None:
        if is_secret_name(key.strip("'")) and (value.taint or self.state.control):
            self.doubt(f"{shown} may be a credential")
        self.store(number, key, value, f"goes into {shown}", is_weak)

    def iterate(self, source: Value) -> Value:
        """Some item."""
        state = self.state
        if method := self.special(source, "__iter__"):
            source = self.invoke(method, source)
        things = [state.things[each] for each in source.things]
        if things and all(each.place == streams.FILE for each in things):
            return PLAIN.under(state.deep(source))
        if any(each.kind not in CONTAINERS for each in things):
            return self.lose_sight("an iterator is not followed", source).under(source.taint)
        if things and all(each.kind == "dict" for each in things):
            return self.keys(source)
        return state.element(source)

    def keys(self, source: Value) -> Value:
        state = self.state
        is_vague = any(state.is_murky(n) or ANY in state.store.get(n, {}) for n in source.things)
        return (OPAQUE if is_vague else PLAIN).under(state.shape(source))

    def apart(self, source: Value, most: int) -> list[Value] | None:
        """The items of a short sequence, if they are known."""
        state, number = self.state, source.only or 0
        thing = state.things[number]
        is_known = thing.is_whole and ANY not in state.store.get(number, {})
        if thing.kind != "sequence" or not is_known or number < max(state.stale, state.unsettled):
            return None
        items = [state.read(number, str(n)) for n in range(len(list(state.members(number))))]
        if len(items) > most:
            return None
        return [(each or OPAQUE).under(source.taint) for each in items]
