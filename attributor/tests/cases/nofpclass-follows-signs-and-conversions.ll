; Constants, conversions, signs and flags rule classes out. Arithmetic does not, and zeros are never told apart.
; has: @unsigned ret nofpclass=nan,inf,sub,nnorm
; has: @narrow ret nofpclass=nan,sub
; has: @either ret nofpclass=nan,pinf,zero,nsub,norm
; has: @magnitude ret nofpclass=nan,ninf,nsub,nnorm
; has: @flip arg0 nofpclass=nan,inf,zero,sub,nnorm
; has: @flip ret nofpclass=nan,inf,zero,sub,pnorm
; has: @alternate ret nofpclass=nan,inf
; has: @zero ret nofpclass=nan,inf,sub,norm
; lacks: @sum ret nofpclass
; lacks: @unknown ret nofpclass
; lacks: @tail ret nofpclass
declare double @llvm.fabs.f64(double)
define float @unsigned(i32 %n) {
  %r = uitofp i32 %n to float
  ret float %r
}
define half @narrow(i32 %n) {
  %r = sitofp i32 %n to half
  ret half %r
}
define float @either(i1 %c) {
  %r = select i1 %c, float 0xFFF0000000000000, float 0x36A0000000000000
  ret float %r
}
define double @magnitude(double nofpclass(nan pinf) %x) {
  %r = call double @llvm.fabs.f64(double %x)
  ret double %r
}
define internal double @flip(double %x) {
  %r = fneg double %x
  ret double %r
}
define double @sum() {
  %x = call double @flip(double 1.0e308)
  %r = fadd double %x, %x
  ret double %r
}
define double @alternate(i1 %c) {
entry:
  br label %again
again:
  %x = phi double [ 1.0, %entry ], [ %y, %again ]
  %y = fneg double %x
  br i1 %c, label %again, label %out
out:
  %r = select nnan ninf i1 %c, double %x, double %y
  ret double %r
}
define double @zero() {
  ret double 0.0
}
define float @unknown(i1 %c) {
  %r = select i1 %c, float 1.0, float undef
  ret float %r
}
define float @tail(i32 %n) {
  %r = musttail call float @unsigned(i32 %n)
  ret float %r
}
