//! The numbers and switches that steer the code generator's choices: a table each for speed, size and least size.
//!
//! No value here can make code wrong. A *cost* is in instructions: executed ones for speed, and present ones for size.
//! Limits that only bound the time of a pass stay with that pass.

/// What a function is optimised for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Speed,
    Size,
}

impl Goal {
    pub fn tuning(self) -> &'static Tuning {
        match self {
            Goal::Speed => &SPEED,
            Goal::Size => &SIZE,
        }
    }
}

pub struct Tuning {
    // Conventions.
    /// How many core registers carry the arguments of a private convention. More than four save bytes but no time: the
    /// caller then has to push r4 and r5, and cannot keep values in them.
    pub private_argument_registers: u32,
    /// Whether a function may push r0-r3 for its callers, and make ordinary calls for tail calls once it has a frame.
    pub saves_for_callers: bool,
    /// A first argument travels in r4 if more than this share of calls pass on the caller's own. It then stays there
    /// through all of those functions, and whatever else they call.
    pub least_share_for_r4: f32,
    /// How many calls make pushing r0-r3 worth it for a function that would otherwise have no frame.
    pub calls_to_save_in_a_leaf: u32,
    /// The same for one whose `push` could otherwise make room for its locals with those registers.
    pub calls_to_save_beside_locals: u32,
    /// How many calls it counts as when an argument is passed again to the next callee.
    pub repeated_argument_calls: u32,

    // Selection.
    /// The weight, against 1, of the edge on which two things are equal or one is negative.
    pub unlikely_edge: f32,
    /// How many entries of a jump table are as good as one comparison and its branch.
    pub table_entries_per_comparison: i64,
    /// The most clusters of a switch that are tried in turn, as against halved.
    pub longest_linear_search: usize,
    /// The most accesses that replace a call of `memcpy`.
    pub longest_copy: usize,
    /// The same for `memmove`, whose loads must all come first.
    pub longest_move: usize,
    /// The same for `memset` with a constant byte.
    pub longest_constant_fill: usize,
    /// The same for `memset` with any byte.
    pub longest_fill: usize,
    /// How many accesses must become short for a structure's far fields to get a base of their own.
    pub accesses_for_an_anchor: usize,
    /// What giving a loop one more pointer must save in each turn, in instructions.
    pub pointer_cost: f32,
    /// For size, a long constant that this many blocks read is made once for them all.
    pub blocks_for_one_constant: usize,
    /// A constant is made before a loop if that block runs less often than this share of the user's.
    pub hoisting_threshold: f32,
    /// In a loop of more blocks than this it would hardly keep a register.
    pub largest_hoisting_loop: usize,

    // The cost of one instruction: a fixed part, and parts that grow with its block's frequency and with its root.
    pub fixed_cost: f32,
    pub frequency_cost: f32,
    pub root_frequency_cost: f32,
    /// Beyond this, only the root counts.
    pub highest_frequency: f32,

    // Allocation.
    /// Nothing can be outlined where lr holds a value, so a function with this many values does without it.
    pub values_to_keep_lr_free: usize,
    /// What a register is worth to a use that has to move the value anyway, as a share of an instruction.
    pub flexible_use_benefit: f32,
    /// What a register is worth to a constant, which needs no store and no slot, as a share of another value's.
    pub constant_benefit: f32,
    /// A constant that gains less than this is not worth saving one more register for.
    pub least_benefit_for_a_save: f32,
    /// Added to the length of each live range, so that the very short ones do not outrank all others.
    pub range_length_bias: f32,
    /// How many times more deserving a piece must be than those that it evicts.
    pub eviction_margin: f32,
    /// How many times more profitable a later register's region must be than an earlier one's.
    pub region_margin: f32,
    /// A move on one of several edges, which may need a block and a branch of its own, in instructions.
    pub split_edge_move: f32,
    /// The move that a tied operand or a selection may need, in instructions.
    pub tied_move: f32,
    /// Taking a register that another value has a hint for, as a share of the dearest use.
    pub contention: f32,
    /// Following another piece of the same value into its register, as a share of the contention.
    pub sibling_saving: f32,
    /// Saving one more core register, once some are saved.
    pub core_save: f32,
    /// Saving the first core register, or any VFP register: a push and a pop.
    pub first_save: f32,
    /// Saving the first of r8-r11 in Thumb, which makes the push and the pop long.
    pub first_high_save: f32,
    /// What a 16-bit encoding saves: a fixed part, and a share of an instruction.
    pub short_form_fixed: f32,
    pub short_form_share: f32,

    // Frames.
    /// Whether paths that need no frame go without.
    pub shrink_wraps: bool,
    /// Shrink-wrapping is given up if more than this share of calls would get the frame anyway.
    pub most_framed_share: f32,
    /// Whether dead registers are pushed in place of moving sp.
    pub pushes_fillers: bool,

    // Tidying.
    pub sinks_past_branches: bool,
    pub tail_merging_rounds: usize,
    /// How many instructions sharing a tail must save for each jump that it adds to a call of the function.
    pub tail_jump_cost: f32,
    pub hoisting: Hoisting,
    /// What a branch costs beyond an instruction's time, for the chance that it is mispredicted.
    pub branch_penalty: f32,
    /// What the jump at the end of one side of a diamond costs, on average.
    pub diamond_jump: f32,
    /// The longest blocks that are copied in place of a jump to them: one that returns, one that ends in a computed
    /// jump, and one that branches.
    pub longest_copied_return: usize,
    pub longest_copied_dispatch: usize,
    pub longest_copied_branch: usize,
    /// A block that branches is copied only into one that runs this often.
    pub least_frequency_for_a_copy: f32,
    /// Blocks that run less often than this go to the end of the function. Zero for never.
    pub cold_frequency: f32,
    /// In a block that runs more often than this, two short accesses become one long one.
    pub hot_frequency: f32,
    /// How much a branch's likelier edge is preferred for falling through.
    pub likely_fall_through: f32,
    /// How many bytes it is worth not to run a jump, times the root of its frequency.
    pub jump_bytes: f32,
}

/// When the few moves on one side of a branch are made before it.
pub enum Hoisting {
    /// If the other side would waste no more instructions than this for each time that the jump is saved.
    Wasting(f32),
    /// If there are no more than these.
    UpTo(usize),
}

const SPEED: Tuning = Tuning {
    private_argument_registers: 4,
    saves_for_callers: false,
    least_share_for_r4: 1.0,
    calls_to_save_in_a_leaf: 6,
    calls_to_save_beside_locals: 4,
    repeated_argument_calls: 4,

    unlikely_edge: 0.6,
    table_entries_per_comparison: 10,
    longest_linear_search: 3,
    longest_copy: 16,
    longest_move: 4,
    longest_constant_fill: 24,
    longest_fill: 16,
    accesses_for_an_anchor: 6,
    pointer_cost: 0.2,
    blocks_for_one_constant: 3,
    hoisting_threshold: 0.8,
    largest_hoisting_loop: usize::MAX,

    fixed_cost: 0.002,
    frequency_cost: 1.0,
    root_frequency_cost: 0.0,
    highest_frequency: f32::INFINITY,

    values_to_keep_lr_free: usize::MAX,
    flexible_use_benefit: 0.4,
    constant_benefit: 0.6,
    least_benefit_for_a_save: 3.0,
    range_length_bias: 8.0,
    eviction_margin: 1.25,
    region_margin: 1.02,
    split_edge_move: 1.5,
    tied_move: 0.9,
    contention: 0.3,
    sibling_saving: 0.5,
    core_save: 0.01,
    first_save: 1.5,
    first_high_save: 0.0,
    short_form_fixed: 0.001,
    short_form_share: 0.0,

    shrink_wraps: true,
    most_framed_share: 0.97,
    pushes_fillers: false,

    sinks_past_branches: true,
    tail_merging_rounds: 2,
    tail_jump_cost: 10.0,
    hoisting: Hoisting::Wasting(0.6),
    branch_penalty: 0.25,
    diamond_jump: 0.5,
    longest_copied_return: 4,
    longest_copied_dispatch: 20,
    longest_copied_branch: 4,
    least_frequency_for_a_copy: 0.25,
    cold_frequency: 1.0 / 256.0,
    hot_frequency: 2.0,
    likely_fall_through: 0.05,
    jump_bytes: 0.1,
};

/// Speed counts only in loops.
const SIZE: Tuning = Tuning {
    private_argument_registers: 6,
    saves_for_callers: true,
    least_share_for_r4: 0.4,

    table_entries_per_comparison: 4,
    longest_linear_search: 6,
    longest_copy: 4,
    longest_move: 2,
    longest_constant_fill: 6,
    longest_fill: 1,
    hoisting_threshold: 0.5,
    largest_hoisting_loop: 16,

    fixed_cost: 1.0,
    frequency_cost: 0.25,
    root_frequency_cost: 0.1,
    highest_frequency: 20.0,

    first_high_save: 2.0,
    short_form_fixed: 0.0,
    short_form_share: 0.8,

    shrink_wraps: false,
    pushes_fillers: true,

    sinks_past_branches: false,
    tail_merging_rounds: 4,
    tail_jump_cost: 0.0,
    hoisting: Hoisting::UpTo(4),
    longest_copied_return: 1,
    longest_copied_dispatch: 0,
    longest_copied_branch: 0,
    cold_frequency: 0.0,
    ..SPEED
};

/// Speed does little more than break ties here.
pub const LEAST_SIZE: Tuning = Tuning {
    table_entries_per_comparison: 3,
    pointer_cost: 0.9,
    largest_hoisting_loop: 0,
    frequency_cost: 0.05,
    root_frequency_cost: 0.05,
    values_to_keep_lr_free: 150,
    range_length_bias: 16.0,
    ..SIZE
};

/// How many bytes outlining would have to save for it to double the instructions that a function runs in its loops.
pub const BYTES_FOR_HALF_THE_SPEED: f32 = 100.0;
