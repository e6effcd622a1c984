
; Calls of these bring in the calling convention's extensions, and values that must outlive a call.
define zeroext i8 @unsigned.i8(i8 zeroext %x) noinline nounwind { ret i8 %x }
define signext i8 @signed.i8(i8 signext %x) noinline nounwind { ret i8 %x }
define zeroext i16 @unsigned.i16(i16 zeroext %x) noinline nounwind { ret i16 %x }
define signext i16 @signed.i16(i16 signext %x) noinline nounwind { ret i16 %x }
