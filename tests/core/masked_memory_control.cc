// Code that check_masked_memory.sh must refuse: two safe instructions, then six folded ones. It is
// never run.
asm(R"(
  .pushsection .text
  vmovups %zmm0, (%rdi){%k1}
  vextractf32x8 $1, %zmm0, %ymm1{%k1}
  vextractf32x8 $1, %zmm0, (%rdi){%k1}
  vinsertf32x4 $1, (%rdi), %zmm0, %zmm1{%k1}{z}
  vpermps (%rdi), %zmm0, %zmm1{%k2}{z}
  vpshufb 64(%rdi,%rax), %zmm0, %zmm1{%k3}
  vpackusdw (%rdi), %zmm0, %zmm1{%k7}
  vcvtps2ph $0, %zmm0, (%rdi){%k1}
  .popsection
)");
