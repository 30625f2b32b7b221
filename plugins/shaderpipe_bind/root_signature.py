"""`model = "root-signature"`. Places follow from the signature alone, so its shaders share one pipeline layout.

RootConstants(b0, 3), RootConstants(b1, 4)    ->    push constants, at bytes 0 and 16
DescriptorTable(SRV(t4, 2), UAV(u0))          ->    set 0: t4, t5 and u0 at bindings 0, 1 and 2
CBV(b2), StaticSampler(s0)                    ->    set 1: bindings 0 and 1
"""

# mypyc: interpreted

from shaderpipe.errors import InputError
from shaderpipe.interface.model import Binding, Interface, descriptor_kind
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import StorageClass
from shaderpipe_bind.root_constants import merge_constants
from shaderpipe_bind.root_parameters import Json, Match, find, mismatch
from shaderpipe_bind.shader_records import make_record
from shaderpipe_bind.slots import Slots

_NO_SIGNATURE: Json = {"flags": [], "parameters": [], "static_samplers": []}


def assign(module: Module, interface: Interface, slots: Slots) -> None:
    stated = interface.stated
    if stated.root_signature is None and stated.local_root_signature is None:
        hint = "Give the entry point a [RootSignature(...)], or name a serialized one in [bindings] root-signature."
        raise InputError('bindings.model is "root-signature", but the shader has none', hint=hint)
    signature = _lay_out(stated.root_signature or _NO_SIGNATURE)
    local = stated.local_root_signature and _lay_out_record(stated.local_root_signature)
    interface.stated = stated._replace(root_signature=stated.root_signature and signature, local_root_signature=local)
    pushed: list[Match] = []
    recorded: list[Match] = []
    for binding in interface.bindings.copy():
        if not binding.resource.register and not binding.is_placed():
            _place_heap(binding, signature, slots)
            continue
        match, local_match = find(binding, signature, interface.stage), local and find(binding, local, interface.stage)
        if not binding.variables and (match is None or match.parameter.get("kind") == "constants"):
            interface.bindings.remove(binding)
        elif match and local_match:
            message = f"{match.owner} is in both {match.label} and {local_match.label}"
            raise InputError(message, hint="Keep it in one of the two signatures.")
        elif local_match:
            recorded.append(local_match.checked())
        elif match is None:
            raise mismatch(binding, [signature, local] if local else [signature], interface.stage)
        elif match.checked().parameter.get("kind") == "constants":
            pushed.append(match)
        else:
            _place(match, slots)
    if pushed:
        merge_constants(module, interface, StorageClass.PushConstant, pushed)
    if recorded:
        make_record(module, interface, recorded, slots, signature["heap_set"])


def _lay_out(signature: Json) -> Json:
    """The signature, with the place of each of its parts."""
    parameters = [dict(each) for each in signature["parameters"]]
    samplers = [dict(each) for each in signature["static_samplers"]]
    tables = [each for each in parameters if each["kind"] == "table"]
    loose = [each for each in parameters if each["kind"] == "descriptor"] + samplers
    for number, table in enumerate(tables):
        table["set"] = number
    for number, each in enumerate(loose):
        each["set"], each["binding"] = len(tables), number
    end = 0
    for each in parameters:
        if each["kind"] == "constants":
            # On a row, where a constant buffer's members keep their alignment.
            each["offset"] = end + -end % 16
            end = each["offset"] + each["size"]
    places = {"push_constants_size": end, "heap_set": len(tables) + bool(loose)}
    return {**signature, "parameters": parameters, "static_samplers": samplers, **places}


def _lay_out_record(signature: Json) -> Json:
    """As Direct3D does, so that one shader table serves both."""
    parameters = [dict(each) for each in signature["parameters"]]
    end = 0
    for each in parameters:
        each["offset"] = end if each["kind"] == "constants" else end + -end % 8
        end = each["offset"] + each.get("size", 8)
    return {**signature, "parameters": parameters, "record_size": end}


def _place(match: Match, slots: Slots) -> None:
    is_counter = match.binding.resource.kind == "counter"
    number = match.parameter.get("binding", match.index) + (slots.options.shift.counter if is_counter else 0)
    # Ranges may overlap in their table, as bindless arrays of several types do.
    slots.claim(match.binding, (match.parameter["set"], number), match.owner, "counter" if is_counter else "table")


def _place_heap(binding: Binding, signature: Json, slots: Slots) -> None:
    kind = descriptor_kind(binding.resource)
    heap, flag = ("Sampler", "sampler") if kind == "sampler" else ("Resource", "cbv-srv-uav")
    flag += "-heap-directly-indexed"
    if flag not in signature["flags"]:
        name = flag.upper().replace("-", "_")
        message = f"the shader indexes {heap}DescriptorHeap, but its root signature lacks the flag {name}"
        raise InputError(message, hint=f"Add RootFlags({name}).")
    slots.place_heap(binding, kind, signature["heap_set"])
