"""The instructions, by their names in the Direct3D 11.3 specification and in the order of their numbers."""

# ruff: noqa: SIM905
from typing import Final

# "name:DS" has D destinations and then S sources. A bare name is followed by words of its own format.
_TABLE: Final = (
    "add:12 and:12 break:00 breakc:01 call:01 callc:02 case:01 continue:00 continuec:01 cut:00 default:00 "
    "deriv_rtx:11 deriv_rty:11 discard:01 div:12 dp2:12 dp3:12 dp4:12 else:00 emit:00 emitthencut:00 endif:00 "
    "endloop:00 endswitch:00 eq:12 exp:11 frc:11 ftoi:11 ftou:11 ge:12 iadd:12 if:01 ieq:12 ige:12 ilt:12 imad:13 "
    "imax:12 imin:12 imul:22 ine:12 ineg:11 ishl:12 ishr:12 itof:11 label:01 ld:12 ld_ms:13 log:11 loop:00 lt:12 "
    "mad:13 min:12 max:12 customdata mov:11 movc:13 mul:12 ne:12 nop:00 not:11 or:12 resinfo:12 ret:00 retc:01 "
    "round_ne:11 round_ni:11 round_pi:11 round_z:11 rsq:11 sample:13 sample_c:14 sample_c_lz:14 sample_l:14 "
    "sample_d:15 sample_b:14 sqrt:11 switch:01 sincos:21 udiv:22 ult:12 uge:12 umul:22 umad:13 umax:12 umin:12 "
    "ushr:12 utof:11 xor:12 dcl_resource:01 dcl_constantbuffer:01 dcl_sampler:01 dcl_indexrange:01 "
    "dcl_outputtopology dcl_inputprimitive dcl_maxout dcl_input:01 dcl_input_sgv:01 dcl_input_siv:01 "
    "dcl_input_ps:01 dcl_input_ps_sgv:01 dcl_input_ps_siv:01 dcl_output:01 dcl_output_sgv:01 dcl_output_siv:01 "
    "dcl_temps dcl_indexabletemp dcl_globalflags - "
    # Shader model 4.1
    "lod:13 gather4:13 samplepos:12 sampleinfo:11 - "
    # Shader model 5.0
    "hs_decls hs_control_point_phase hs_fork_phase hs_join_phase emit_stream:01 cut_stream:01 "
    "emitthencut_stream:01 fcall:01 bufinfo:11 deriv_rtx_coarse:11 deriv_rtx_fine:11 deriv_rty_coarse:11 "
    "deriv_rty_fine:11 gather4_c:14 gather4_po:14 gather4_po_c:15 rcp:11 f32tof16:11 f16tof32:11 uaddc:22 usubb:22 "
    "countbits:11 firstbit_hi:11 firstbit_lo:11 firstbit_shi:11 ubfe:13 ibfe:13 bfi:14 bfrev:11 swapc:23 "
    "dcl_stream:01 dcl_function_body dcl_function_table dcl_interface dcl_input_control_point_count "
    "dcl_output_control_point_count dcl_tessellator_domain dcl_tessellator_partitioning "
    "dcl_tessellator_output_primitive dcl_hs_max_tessfactor dcl_hs_fork_phase_instance_count "
    "dcl_hs_join_phase_instance_count dcl_thread_group dcl_uav_typed:01 dcl_uav_raw:01 dcl_uav_structured:01 "
    "dcl_tgsm_raw:01 dcl_tgsm_structured:01 dcl_resource_raw:01 dcl_resource_structured:01 ld_uav_typed:12 "
    "store_uav_typed:12 ld_raw:12 store_raw:12 ld_structured:13 store_structured:13 atomic_and:12 atomic_or:12 "
    "atomic_xor:12 atomic_cmp_store:13 atomic_iadd:12 atomic_imax:12 atomic_imin:12 atomic_umax:12 atomic_umin:12 "
    "imm_atomic_alloc:20 imm_atomic_consume:20 imm_atomic_iadd:22 imm_atomic_and:22 imm_atomic_or:22 "
    "imm_atomic_xor:22 imm_atomic_exch:22 imm_atomic_cmp_exch:23 imm_atomic_imax:22 imm_atomic_imin:22 "
    "imm_atomic_umax:22 imm_atomic_umin:22 sync:00 dadd:12 dmax:12 dmin:12 dmul:12 deq:12 dge:12 dlt:12 dne:12 "
    "dmov:11 dmovc:13 dtof:11 ftod:11 eval_snapped:12 eval_sample_index:12 eval_centroid:11 dcl_gsinstances "
    "abort:00 debug_break:00 - "
    # Direct3D 11.1
    "ddiv:12 dfma:13 drcp:11 msad:13 dtoi:11 dtou:11 itod:11 utod:11 - "
    # Tiled resources: the second destination is the status, and some samples end in a clamp.
    "gather4:23 gather4_c:24 gather4_po:24 gather4_po_c:25 ld:22 ld_ms:23 ld_uav_typed:22 ld_raw:22 "
    "ld_structured:23 sample_l:24 sample_c_lz:24 sample:24 sample_b:25 sample_d:26 sample_c:25 "
    "check_access_fully_mapped:11"
).split()

# "-" where a number is reserved.
NAMES: Final = [row.partition(":")[0] for row in _TABLE]
DESTINATIONS: Final = [int(row[-2]) if ":" in row else 0 for row in _TABLE]
SOURCES: Final = [int(row[-1]) if ":" in row else 0 for row in _TABLE]
