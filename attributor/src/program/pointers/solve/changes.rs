//! What becomes of a set on its way from one node to another.

use super::{Origin, Solver};
use crate::program::pointers::sets::{Address, Flags, ListId, Region, Set};
use crate::program::pointers::template::{Access, Change, Local, Step};

impl Solver<'_> {
    pub(super) fn changed(&mut self, set: Set, change: Change) -> Set {
        let made_foreign =
            |those: Flags| if set.flags.intersects(those) { (set.flags - those) | Flags::FOREIGN } else { set.flags };
        let flags = match change {
            Change::None => return set,
            Change::Step(step) if step.total().are_multiples_of(2) => set.flags,
            Change::Reveal => set.flags,
            Change::Step(_) => made_foreign(Flags::ODD),
            Change::Blur => set.flags & Flags::DISTANCE,
            Change::Repack => set.flags & (Flags::DISTANCE | Flags::RELATIVE),
            Change::Spill if set == Set::EMPTY => Flags::empty(),
            Change::Spill => Flags::NUMBER,
            Change::ToNumber | Change::Forget if set.list == ListId::EMPTY => set.flags,
            Change::ToNumber => set.flags | Flags::NUMBER | Flags::DISTANCE,
            Change::Forget => set.flags | Flags::NUMBER | Flags::DISTANCE | Flags::RELATIVE,
            Change::AgainstTheRules if set == Set::EMPTY => Flags::empty(),
            Change::AgainstTheRules => Flags::STRAY,
            Change::ToPointer => {
                let mut flags = made_foreign(Flags::NUMBER | Flags::DISTANCE | Flags::STRAY);
                flags.set(Flags::RELATIVE, set.flags.intersects(Flags::DISTANCE | Flags::RELATIVE));
                flags
            }
        };
        if set.list == ListId::EMPTY {
            return Set::of_flags(flags);
        } else if let Some(&list) = self.changed_lists.get(&(set.list, change)) {
            return Set { flags, list };
        }
        let addresses = self.graph.lists[set.list].iter().filter_map(|&address| self.changed_address(address, change));
        let addresses: Vec<_> = addresses.collect();
        self.graph.work += self.graph.lists[set.list].len();
        let list = self.graph.lists.intern(addresses);
        self.changed_lists.insert((set.list, change), list);
        Set { flags, list }
    }

    fn changed_address(&self, address: Address, change: Change) -> Option<Address> {
        let region = match change {
            Change::ToPointer | Change::Reveal if address.region == Region::InANumber => Region::ANYWHERE,
            Change::None | Change::ToPointer | Change::Reveal => address.region,
            Change::Step(step) => self.advanced(address, step),
            Change::Repack if address.region != Region::InANumber => Region::ANYWHERE,
            Change::Blur | Change::Repack => Region::InANumber,
            Change::Forget => return None,
            Change::ToNumber | Change::Spill | Change::AgainstTheRules => {
                let is_code = matches!(self.graph.objects[address.object].origin, Origin::Code(_));
                Some(address.region).filter(|&region| is_code && region == Region::START)?
            }
        };
        Some(Address { region, ..address })
    }

    /// Where `access` starts; nowhere if it is through a number, and the language forbids that.
    pub(super) fn accessed(&self, address: Address, access: Access) -> Option<Region> {
        let is_near =
            matches!(access.step.start.exact(), Some(-8..)) && access.size.is_some_and(|size| size < self.subject.word);
        match address.region {
            Region::InANumber => access.foreign_if.contains(Flags::NUMBER).then_some(Region::ANYWHERE),
            region if access.is_of_a_pointer => Some(Region::At(region.offsets().plus(access.step.total()))),
            // A few bytes before a cursor in a buffer are still in the buffer.
            Region::PlainData if is_near => Some(Region::PlainData),
            _ => Some(self.advanced(address, access.step)),
        }
    }

    pub(super) fn advanced(&self, address: Address, step: Step) -> Region {
        let object = &self.graph.objects[address.object];
        match (object.origin, address.region) {
            (_, Region::InANumber) => Region::InANumber,
            // From a member back to the structure around it.
            (_, Region::PlainData) if step.start.lowest().is_none_or(|back| back < -1) => Region::ANYWHERE,
            (_, region @ Region::PlainData) | (Origin::Text | Origin::Local(_, Local::VariadicTail), region) => region,
            (Origin::Code(_), _) if step != Step::NONE => Region::ANYWHERE,
            (_, Region::At(offsets)) => {
                let starts = offsets.advanced_by(step.start);
                let (declared, typing) = (&self.subject.declared, &object.typing);
                match declared.indexes_plain_data(typing, starts, step)
                    || declared.moves_within_plain_data(typing, offsets, starts)
                {
                    true => Region::PlainData,
                    false => Region::At(starts.advanced_by(step.outer).advanced_by(step.index)),
                }
            }
        }
    }
}
