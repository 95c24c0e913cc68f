//! Finds the tokens that two statements share, by the tree edit distance of Zhang and Shasha. A pair of brackets is one
//! node with the name before it, so `f(x)` can gain or lose its `f(` and `)` only together.

use super::{Kind, Token};
use crate::model::Both;

/// The most table cells that one pair of statements may take.
const MOST_WORK: usize = 4_000_000;

struct Node<'a> {
    /// A token, or a name and the bracket after it.
    label: (&'a str, &'a str),
    tokens: Vec<usize>,
    /// The first node of its subtree. Children come before their parent.
    first: usize,
}

pub(crate) struct Alignment {
    /// Positions of equal tokens, in order.
    pub kept: Vec<Both<usize>>,
    /// The positions of each pair of brackets.
    pub brackets: Both<Vec<(usize, usize)>>,
}

/// `None` if it would take too long, or more than is left of `budget`.
pub(crate) fn align(tokens: Both<&[Token]>, budget: &mut usize) -> Option<Alignment> {
    let trees = Both::from_fn(|side| nodes(tokens[side]));
    let roots = Both::from_fn(|side| key_roots(&trees[side]));
    let sizes = Both::from_fn(|side| roots[side].iter().map(|&root| root + 2 - trees[side][root].first).sum::<usize>());
    let work = sizes.old.checked_mul(sizes.new).filter(|&work| work <= MOST_WORK)?;
    *budget = budget.checked_sub(work)?;

    let mut tables = Tables {
        subtrees: vec![0; trees.old.len() * trees.new.len()],
        forests: vec![0; (trees.old.len() + 1) * (trees.new.len() + 1)],
        trees: &trees,
    };
    for &old in &roots.old {
        roots.new.iter().for_each(|&new| tables.fill(old, new));
    }
    let tokens_of = |(old, new): (usize, usize)| trees.old[old].tokens.iter().zip(&trees.new[new].tokens);
    let mut kept =
        Vec::from_iter(tables.matches().into_iter().flat_map(tokens_of).map(|(&old, &new)| Both { old, new }));
    kept.sort_unstable_by_key(|pair| pair.old);
    let ends = |node: &Node| if let [open, .., close] = node.tokens[..] { Some((open, close)) } else { None };
    Some(Alignment { kept, brackets: Both::from_fn(|side| trees[side].iter().filter_map(ends).collect()) })
}

/// The nodes with a root after them. A bracket without its mate is a leaf.
fn nodes<'a>(tokens: &[Token<'a>]) -> Vec<Node<'a>> {
    let mut mates = vec![None; tokens.len()];
    let mut open: Vec<usize> = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let is_mate = |at: &mut usize| matches!((tokens[*at].text, token.text), ("(", ")") | ("[", "]") | ("{", "}"));
        if matches!(token.text, "(" | "[" | "{") {
            open.push(index);
        } else if let Some(at) = open.pop_if(is_mate) {
            (mates[at], mates[index]) = (Some(index), Some(at));
        }
    }
    let is_callee = |at: usize| {
        let is_called = tokens.get(at + 1).is_some_and(|next| next.text == "(" && !next.is_after_blank);
        is_called && mates[at + 1].is_some() && matches!(tokens[at].kind, Kind::Name | Kind::Member)
    };
    let (mut nodes, mut firsts) = (Vec::new(), Vec::new());
    for (index, token) in tokens.iter().enumerate().filter(|&(index, _)| !is_callee(index)) {
        match mates[index] {
            None => nodes.push(Node { label: (token.text, ""), tokens: vec![index], first: nodes.len() }),
            Some(close) if close > index => firsts.push(nodes.len()),
            Some(open) => {
                let callee = open.checked_sub(1).filter(|&at| is_callee(at));
                let label = (callee.map_or("", |at| tokens[at].text), tokens[open].text);
                let tokens = callee.into_iter().chain([open, index]).collect();
                nodes.push(Node { label, tokens, first: firsts.pop().unwrap_or(0) });
            }
        }
    }
    nodes.push(Node { label: ("", ""), tokens: Vec::new(), first: 0 });
    nodes
}

/// The highest node that each first node has, in order.
fn key_roots(nodes: &[Node]) -> Vec<usize> {
    let mut highest = vec![None; nodes.len()];
    nodes.iter().enumerate().for_each(|(index, node)| highest[node.first] = Some(index));
    let mut roots: Vec<usize> = highest.into_iter().flatten().collect();
    roots.sort_unstable();
    roots
}

/// Both tables hold the most nodes that can be kept.
struct Tables<'t, 'a> {
    trees: &'t Both<Vec<Node<'a>>>,
    /// For each pair of subtrees.
    subtrees: Vec<u32>,
    /// For the nodes before each pair of positions, within the subtrees that were filled in last.
    forests: Vec<u32>,
}

impl Tables<'_, '_> {
    fn forest(&self, i: usize, j: usize) -> u32 {
        self.forests[i * (self.trees.new.len() + 1) + j]
    }

    fn fill(&mut self, old_root: usize, new_root: usize) {
        let (old, new) = (&self.trees.old, &self.trees.new);
        let (old_first, new_first, width) = (old[old_root].first, new[new_root].first, new.len() + 1);
        self.forests[old_first * width..][new_first..=new_root + 1].fill(0);
        for (i, node) in (old_first..).zip(&old[old_first..=old_root]) {
            self.forests[(i + 1) * width + new_first] = 0;
            for j in new_first..=new_root {
                let are_whole = node.first == old_first && new[j].first == new_first;
                let together = match are_whole {
                    true => self.forest(i, j) + u32::from(node.label == new[j].label),
                    false => self.forest(node.first, new[j].first) + self.subtrees[i * new.len() + j],
                };
                let best = together.max(self.forest(i, j + 1)).max(self.forest(i + 1, j));
                self.forests[(i + 1) * width + j + 1] = best;
                if are_whole {
                    self.subtrees[i * new.len() + j] = best;
                }
            }
        }
    }

    /// Walks back through the tables, from the roots.
    fn matches(&mut self) -> Vec<(usize, usize)> {
        let (old, new) = (&self.trees.old, &self.trees.new);
        let (mut matches, mut pending) = (Vec::new(), vec![(old.len() - 1, new.len() - 1)]);
        while let Some((old_root, new_root)) = pending.pop() {
            self.fill(old_root, new_root);
            let (mut i, mut j) = (old_root + 1, new_root + 1);
            while self.forest(i, j) > 0 {
                let (a, b) = (&old[i - 1], &new[j - 1]);
                if self.forest(i, j) == self.forest(i - 1, j) {
                    i -= 1;
                } else if self.forest(i, j) == self.forest(i, j - 1) {
                    j -= 1;
                } else if a.first == old[old_root].first && b.first == new[new_root].first {
                    (i, j) = (i - 1, j - 1);
                    matches.push((i, j));
                } else {
                    pending.push((i - 1, j - 1));
                    (i, j) = (a.first, b.first);
                }
            }
        }
        matches
    }
}
