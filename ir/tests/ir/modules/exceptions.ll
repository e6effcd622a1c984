; Both models of exception handling.
@type_info = external constant ptr

declare i32 @__gxx_personality_v0(...)
declare i32 @__CxxFrameHandler3(...)
declare i32 @may_throw()

define i32 @landing_pads(i1 %skip) personality ptr @__gxx_personality_v0 {
entry:
  br i1 %skip, label %joined, label %first

first:
  %a = invoke i32 @may_throw() to label %second unwind label %pad

second:
  %b = invoke i32 @may_throw() cold to label %joined unwind label %pad

joined:
  %result = phi i32 [ 0, %entry ], [ %b, %second ]
  ret i32 %result

pad:
  %so_far = phi i32 [ 0, %first ], [ %a, %second ]
  %thrown = landingpad { ptr, i32 }
          cleanup
          catch ptr @type_info
          filter [1 x ptr] [ptr @type_info]
  resume { ptr, i32 } %thrown
}

define void @funclets(ptr %slot) personality ptr @__CxxFrameHandler3 {
entry:
  %ignored = invoke i32 @may_throw() to label %done unwind label %dispatch

dispatch:
  %choice = catchswitch within none [label %handler] unwind label %tidy

handler:
  %caught = catchpad within %choice [ptr @type_info, i32 0, ptr %slot]
  %again = call i32 @may_throw() [ "funclet"(token %caught) ]
  catchret from %caught to label %done

tidy:
  %tidying = cleanuppad within none []
  cleanupret from %tidying unwind to caller

done:
  ret void
}
