//! The target features that are understood.

use super::Names;

/// The code does what these ask. It has no `movt` at all, and none of the instructions that the errata concern.
const MET: &str = "aapcs-frame-chain aapcs-frame-chain-leaf fix-cmse-cve-2021-35465 fix-cortex-a57-aes-1742098 \
    long-calls no-bti-at-return-twice no-movt no-neg-immediates noarm read-tp-tpidruro reserve-r9 soft-float \
    strict-align thumb-mode";

/// What the processor has. Code that leaves some of it unused is still right.
const HARDWARE: &str = "32bit 8msecext aclass acquire-release aes armv* atomics-32 bf16 cde cdecp* clrbhb crc crypto \
    d32 db dfb dotprod dsp fp-armv8* fp16 fp16fml fp64 fpregs* fullfp16 hwdiv hwdiv-arm i8mm iwmmxt* lob mclass mp mve \
    mve.fp neon pacbti perfmon ras rclass sb sha2 thumb2 trustzone v4* v5* v6* v7* v8* v9* vfp* virtualization";

/// Families of processors, and what is fast or slow on them.
const TUNING: &str = "a5 a7 a8 a9 a12 a15 a17 a32 a35 a53 a55 a57 a72 a73 a75 a76 a77 a78c cortex-* exynos krait kryo \
    m3 m7 m55 m85 neoverse-* r4 r5 r7 r52 r52plus swift xscale \
    avoid-* branch-align-64 cheap-predicable-cpsr disable-postra-scheduler dont-widen-vmovs expand-fp-mlx fpao fuse-* \
    loop-align muxed-units mve1beat mve2beat mve4beat neon-fpmovs neonfp no-branch-predictor nonpipelined-vfp prefer-* \
    prof-unpr ret-addr-stack slow* splat-vfp-neon use-mipipeliner use-misched vldn-align vmlx-* wide-stride-vfp zcz";

static UNDERSTOOD: Names = Names::of(&[MET, HARDWARE, TUNING]);

/// Whether code can be made with `feature`, which has its sign. One that is turned off asks for nothing.
pub fn is_understood(feature: &str) -> bool {
    let name = feature.strip_prefix('+').unwrap_or(feature);
    feature.is_empty() || feature.starts_with('-') || UNDERSTOOD.contains(name)
}
