//! One step of the search for a longest ascending subsequence.

/// `ends[n]` is the least item on which such a subsequence of length n + 1 ends. This takes one more item into account, and
/// returns how many items can stand before it.
pub(crate) fn extend<T>(ends: &mut Vec<T>, item: T, may_precede: impl Fn(&T) -> bool) -> usize {
    // Most items are in order already.
    if ends.last().is_none_or(&may_precede) {
        ends.push(item);
        return ends.len() - 1;
    }
    let length = ends.partition_point(may_precede);
    ends[length] = item;
    length
}
