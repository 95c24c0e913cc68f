//! Canonical ordering of a coloured graph: colour refinement, with ties broken by a bounded search.

use crate::hash::mix;
use std::collections::VecDeque;

/// How many nodes may be copied in all to try out the ways of breaking ties.
const SEARCH_BUDGET: usize = 2_000_000;

pub(super) struct Graph {
    colours: Vec<u64>,
    edges: Vec<(u32, u32, u32)>,
}

impl Graph {
    pub fn new(nodes: u32) -> Graph {
        Graph { colours: vec![0; nodes as usize], edges: Vec::new() }
    }

    pub fn add_node(&mut self, colour: u64) -> u32 {
        self.colours.push(colour);
        self.colours.len() as u32 - 1
    }

    pub fn tint(&mut self, node: u32, colour: u64) {
        self.colours[node as usize] = self.colours[node as usize].wrapping_add(colour);
    }

    pub fn connect(&mut self, from: u32, to: u32, label: u32) {
        self.edges.push((from, to, label));
    }

    /// The nodes in an order that isomorphic graphs share, unless the search runs out on a tie that is no symmetry.
    pub fn canonical_order(self) -> Vec<u32> {
        let mut refiner = Refiner::new(self.colours.len(), self.edges);
        let mut partition = Partition::by_colour(&self.colours, &mut refiner.queue);
        refiner.refine(&mut partition);
        let (mut cell, mut budget) = (0, SEARCH_BUDGET);
        while cell < partition.order.len() {
            let length = partition.lengths[cell] as usize;
            if length == 1 {
                cell += 1;
                continue;
            }
            let members = &partition.order[cell..cell + length];
            let mut choice = members[0];
            if let Some(rest) = budget.checked_sub(length.saturating_mul(partition.order.len())) {
                budget = rest;
                let outcome = |&node: &u32| refiner.single_out(&mut partition.clone(), node);
                choice = members.iter().copied().min_by_key(outcome).unwrap_or(choice);
            }
            refiner.single_out(&mut partition, choice);
        }
        partition.order
    }
}

/// Nodes in cells of those not yet told apart. A cell is known by where it starts in `order`.
#[derive(Clone)]
struct Partition {
    order: Vec<u32>,
    /// By node: its index in `order`, and its cell.
    indices: Vec<u32>,
    cells: Vec<u32>,
    /// By cell.
    lengths: Vec<u32>,
    is_queued: Vec<bool>,
}

impl Partition {
    fn by_colour(colours: &[u64], queue: &mut VecDeque<u32>) -> Partition {
        let mut sorted: Vec<(u64, u32)> = colours.iter().copied().zip(0..).collect();
        sorted.sort_unstable();
        let zeros = vec![0; colours.len()];
        let order = sorted.iter().map(|entry| entry.1).collect();
        let is_queued = vec![false; colours.len()];
        let mut partition =
            Partition { order, indices: zeros.clone(), cells: zeros.clone(), lengths: zeros, is_queued };
        let mut start = 0;
        for members in sorted.chunk_by(|a, b| a.0 == b.0) {
            for (index, &(_, node)) in (start..).zip(members) {
                (partition.indices[node as usize], partition.cells[node as usize]) = (index, start);
            }
            partition.lengths[start as usize] = members.len() as u32;
            partition.enqueue(start, queue);
            start += members.len() as u32;
        }
        partition
    }

    fn enqueue(&mut self, cell: u32, queue: &mut VecDeque<u32>) {
        if !std::mem::replace(&mut self.is_queued[cell as usize], true) {
            queue.push_back(cell);
        }
    }

    /// Splits the `touched` nodes off the end of their cell, into a cell for each weight.
    fn split(&mut self, touched: &[Touch], queue: &mut VecDeque<u32>) {
        let cell = touched[0].cell;
        let end = cell + self.lengths[cell as usize];
        let first_touched = end - touched.len() as u32;
        if first_touched == cell && touched[0].weight == touched[touched.len() - 1].weight {
            return;
        }
        for (index, touch) in (first_touched..).zip(touched) {
            let (from, displaced) = (self.indices[touch.node as usize], self.order[index as usize]);
            self.order.swap(from as usize, index as usize);
            self.indices[displaced as usize] = from;
            self.indices[touch.node as usize] = index;
        }
        self.lengths[cell as usize] = first_touched - cell;
        let (mut start, mut largest) = (first_touched, cell);
        for part in touched.chunk_by(|a, b| a.weight == b.weight) {
            part.iter().for_each(|touch| self.cells[touch.node as usize] = start);
            self.lengths[start as usize] = part.len() as u32;
            if part.len() as u32 > self.lengths[largest as usize] {
                largest = start;
            }
            start += part.len() as u32;
        }
        // Hopcroft's saving: the largest part tells nothing that the whole cell and the other parts do not.
        let skipped = if self.is_queued[cell as usize] { cell } else { largest };
        let mut part = cell;
        while part < end {
            if part != skipped {
                self.enqueue(part, queue);
            }
            part += self.lengths[part as usize];
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Touch {
    cell: u32,
    weight: u64,
    node: u32,
}

struct Refiner {
    /// Each node's edges in both directions, as the other node and a label.
    starts: Vec<u32>,
    neighbours: Vec<(u32, u32)>,
    weights: Vec<u64>,
    touched: Vec<Touch>,
    queue: VecDeque<u32>,
}

impl Refiner {
    fn new(nodes: usize, edges: Vec<(u32, u32, u32)>) -> Refiner {
        let mut starts = vec![0u32; nodes + 1];
        for &(from, to, _) in &edges {
            starts[from as usize] += 1;
            starts[to as usize] += 1;
        }
        (1..=nodes).for_each(|node| starts[node] += starts[node - 1]);
        let mut neighbours = vec![(0, 0); 2 * edges.len()];
        for (from, to, label) in edges {
            for (node, neighbour) in [(from, (to, 2 * label)), (to, (from, 2 * label + 1))] {
                starts[node as usize] -= 1;
                neighbours[starts[node as usize] as usize] = neighbour;
            }
        }
        Refiner { starts, neighbours, weights: vec![0; nodes], touched: Vec::new(), queue: VecDeque::new() }
    }

    fn single_out(&mut self, partition: &mut Partition, node: u32) -> u64 {
        partition.split(&[Touch { cell: partition.cells[node as usize], weight: 0, node }], &mut self.queue);
        self.refine(partition)
    }

    /// Splits cells until no cell's edges tell another's nodes apart. Returns a hash of how that went.
    fn refine(&mut self, partition: &mut Partition) -> u64 {
        let mut trace = 0;
        while let Some(splitter) = self.queue.pop_front().map(|cell| cell as usize) {
            partition.is_queued[splitter] = false;
            self.touched.clear();
            for &member in &partition.order[splitter..splitter + partition.lengths[splitter] as usize] {
                let edges = self.starts[member as usize] as usize..self.starts[member as usize + 1] as usize;
                for &(node, label) in &self.neighbours[edges] {
                    let (cell, weight) = (partition.cells[node as usize], &mut self.weights[node as usize]);
                    if partition.lengths[cell as usize] > 1 {
                        if *weight == 0 {
                            self.touched.push(Touch { cell, weight: 0, node });
                        }
                        // Weights are positive and too small to wrap, so 0 means untouched.
                        *weight += mix(0, label.into()) >> 32 | 1;
                    }
                }
            }
            for touch in &mut self.touched {
                touch.weight = std::mem::take(&mut self.weights[touch.node as usize]);
            }
            self.touched.sort_unstable();
            for touched in self.touched.chunk_by(|a, b| a.cell == b.cell) {
                trace = touched.iter().fold(trace, |trace, touch| mix(trace, touch.weight ^ u64::from(touch.cell)));
                partition.split(touched, &mut self.queue);
            }
        }
        trace
    }
}
