"""A compute shader as DXIL text, around a body that takes %a to %d from u0 and leaves %r there."""

TEMPLATE = """
target triple = "dxil-ms-dx"
%dx.types.Handle = type { i8* }
%Ret = type { i32, i32, i32, i32, i32 }
%Two = type { i32, i32 }
%Carry = type { i32, i1 }
%Buffer = type { i32 }
@shared = addrspace(3) global [4 x i32] undef
@other = addrspace(3) global [4 x i32] undef
@dx.icb = internal addrspace(5) constant [4 x i32] [i32 11, i32 22, i32 33, i32 44]
define void @main() {
entry:
  %h = call %dx.types.Handle @dx.op.createHandle(i32 57, i8 1, i32 0, i32 0, i1 false)
  %given = call %Ret @dx.op.bufferLoad.i32(i32 68, %dx.types.Handle %h, i32 0, i32 undef)
  %a = extractvalue %Ret %given, 0
  %b = extractvalue %Ret %given, 1
  %c = extractvalue %Ret %given, 2
  %d = extractvalue %Ret %given, 3
BODY
  call void @dx.op.bufferStore.i32(i32 69, %dx.types.Handle %h, i32 0, i32 undef, i32 %r, i32 0, i32 0, i32 0, i8 1)
  ret void
}
declare %dx.types.Handle @dx.op.createHandle(i32, i8, i32, i32, i1)
declare %Ret @dx.op.bufferLoad.i32(i32, %dx.types.Handle, i32, i32)
declare void @dx.op.bufferStore.i32(i32, %dx.types.Handle, i32, i32, i32, i32, i32, i32, i8)
declare i32 @dx.op.unary.i32(i32, i32)
declare i32 @dx.op.unaryBits.i64(i32, i64)
declare i1 @dx.op.isSpecialFloat.f32(i32, float)
declare i32 @dx.op.tertiary.i32(i32, i32, i32, i32)
declare i32 @dx.op.quaternary.i32(i32, i32, i32, i32, i32)
declare %Two @dx.op.binaryWithTwoOuts.i32(i32, i32, i32)
declare %Carry @dx.op.binaryWithCarryOrBorrow.i32(i32, i32, i32)
declare void @dx.op.discard(i32, i1)
declare float @dx.op.tempRegLoad.f32(i32, i32)
declare i16 @dx.op.tempRegLoad.i16(i32, i32)
declare void @dx.op.tempRegStore.i32(i32, i32, i32)
declare i32 @elsewhere()
!dx.shaderModel = !{!0}
!dx.resources = !{!1}
!dx.entryPoints = !{!4}
!0 = !{!"cs", i32 6, i32 0}
!1 = !{null, !2, null, null}
!2 = !{!3}
!3 = !{i32 0, %Buffer* undef, !"data", i32 0, i32 0, i32 1, i32 11, i1 false, i1 false, i1 false, null}
!4 = !{void ()* @main, !"main", null, !1, !5}
!5 = !{i32 4, !6}
!6 = !{i32 1, i32 1, i32 1}
"""


def program(body):
    return TEMPLATE.replace("BODY", body.replace("; ", "\n")).encode()
