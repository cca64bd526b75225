// RUN: atenc-opt %s --aten-decompose --aten-fuse | FileCheck %s

!image = !aten.tensor<[1, 16, 4, 4], f32, "cpu">
!filters = !aten.tensor<[16, 16, 1, 1], f32, "cpu">

// The value between the two is read twice, so it is stored: by place, and then by channel.
// CHECK-LABEL: func @channels_stay_last_between_convolutions(
// CHECK:         kernel.call({{.*}}) over (i0 < 16, i1 < 16)
// CHECK:           kernel.contract %{{.*}}[i0 + 16 * k]
// CHECK:           kernel.index 16 * i0 + i1
// CHECK-NEXT:      kernel.store
// CHECK:         kernel.call
// CHECK:           kernel.contract %{{.*}}[16 * i1 + k]
// CHECK-NOT:     kernel.call
func.func @channels_stay_last_between_convolutions(%x: !image, %filters: !filters) -> !image {
  %none = aten.none
  %first = aten.conv2d %x, %filters, %none : !image, !filters, !aten.none
  %between = aten.relu %first : !image
  %second = aten.conv2d %between, %filters, %none : !image, !filters, !aten.none
  %result = aten.add %second, %between : !image, !image
  return %result : !image
}
