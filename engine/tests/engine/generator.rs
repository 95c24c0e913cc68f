//! Makes random modules, and writes each with any numbering and in any order that means the same.

use fastrand::Rng;
use std::collections::HashMap;

#[derive(Clone)]
pub struct Module {
    entry_points: Vec<(String, Vec<String>)>,
    names: Vec<String>,
    decorations: Vec<String>,
    declarations: Vec<String>,
    functions: Vec<Function>,
}

#[derive(Clone)]
struct Function {
    name: String,
    variables: Vec<String>,
    blocks: Vec<Block>,
}

#[derive(Clone)]
struct Block {
    label: String,
    dominator: Option<usize>,
    /// Each with its pairs.
    phis: Vec<(String, Vec<String>)>,
    lines: Vec<String>,
}

/// Where code was inserted, after its block's tag.
pub struct Insertion {
    function: usize,
    block: usize,
    length: usize,
}

struct Builder<'a> {
    rng: &'a mut Rng,
    module: Module,
    globals: Vec<String>,
    count: usize,
    /// Whether each block stores a value of its own, which leaves the module without symmetries.
    is_tagged: bool,
}

impl Module {
    /// Without tags, small modules are full of identical functions, variables and constants.
    pub fn random(rng: &mut Rng, is_tagged: bool) -> Module {
        let fixed = "%void = OpTypeVoid;%action = OpTypeFunction %void;%bool = OpTypeBool;%float = OpTypeFloat 32;\
            %cell = OpTypePointer Private %float;%local = OpTypePointer Function %float;%one = OpConstant %float 1";
        let declarations = fixed.split(';').map(str::to_owned).collect();
        let module = Module {
            entry_points: Vec::new(),
            names: Vec::new(),
            decorations: Vec::new(),
            declarations,
            functions: Vec::new(),
        };
        let mut builder = Builder { rng, module, globals: Vec::new(), count: 0, is_tagged };
        builder.globals();
        (0..builder.rng.usize(1..5)).for_each(|_| builder.function());
        let main = builder.module.functions.last().unwrap().name.clone();
        builder.module.entry_points.push((format!("OpEntryPoint GLCompute {main} \"main\""), builder.globals));
        builder.module
    }

    /// Changes what the module does, if the place that was drawn allows it.
    pub fn mutate(&mut self, rng: &mut Rng) -> bool {
        if rng.u8(..8) == 0 {
            return rng.choice(&mut self.decorations).map(|line| *line += "7").is_some();
        }
        let function = rng.choice(&mut self.functions).unwrap();
        let lines = &mut rng.choice(&mut function.blocks).unwrap().lines;
        let index = rng.usize(..lines.len());
        let mut words: Vec<String> = lines[index].split(' ').map(str::to_owned).collect();
        match (words[0].as_str(), words.get(2).map(String::as_str)) {
            ("OpStore", _)
                if rng.bool() && lines[index + 1].starts_with("OpStore") && lines[index] != lines[index + 1] =>
            {
                lines.swap(index, index + 1)
            }
            ("OpStore" | "OpSelectionMerge", _) => drop(lines.remove(index)),
            (_, Some("OpFAdd")) => lines[index] = lines[index].replace("OpFAdd", "OpFDiv"),
            (_, Some("OpFSub")) if words[4] != words[5] => {
                words.swap(4, 5);
                lines[index] = words.join(" ");
            }
            ("OpBranchConditional", _) => {
                words.swap(2, 3);
                lines[index] = words.join(" ");
            }
            _ => return false,
        }
        true
    }

    /// Gives a structure one more member, which changes no other instruction.
    pub fn edit_a_declaration(&mut self, rng: &mut Rng) -> bool {
        let structures = self.declarations.iter_mut().filter(|line| line.contains("OpTypeStruct"));
        rng.choice(Vec::from_iter(structures)).map(|line| *line += " %bool").is_some()
    }

    /// Puts a few new instructions near the start of a block.
    pub fn insert_code(&mut self, rng: &mut Rng) -> Insertion {
        let function = rng.usize(..self.functions.len());
        let block = rng.usize(..self.functions[function].blocks.len());
        let (from, to) = (&self.entry_points[0].1[0], &self.entry_points[0].1[1]);
        let code = format!(
            "%n1 = OpLoad %float {from};%n2 = OpFNegate %float %n1;%n3 = OpFSub %float %n2 %n1;OpStore {from} %n3;\
             %n4 = OpLoad %float {from};%n5 = OpFAdd %float %n4 %one;OpStore {to} %n5;OpStore {to} %n2"
        );
        let lines: Vec<String> = code.split(';').map(str::to_owned).collect();
        let insertion = Insertion { function, block, length: lines.len() };
        self.functions[function].blocks[block].lines.splice(1..1, lines);
        insertion
    }

    /// Changes what inserted code does, by one instruction.
    pub fn mutate_insertion(&mut self, insertion: &Insertion, rng: &mut Rng) {
        let lines = &mut self.functions[insertion.function].blocks[insertion.block].lines;
        loop {
            let index = rng.usize(1..=insertion.length);
            let (line, is_last) = (lines[index].clone(), index == insertion.length);
            let replacements =
                [("OpFSub", "OpFMul"), ("%n2 %n1", "%n1 %n2"), ("%n4 %one", "%n3 %one"), ("%n4 %one", "%n4 %n4")];
            let (from, to) = rng.choice(replacements).unwrap();
            match rng.u8(..3) {
                0 if line.starts_with("OpStore") => drop(lines.remove(index)),
                1 if line.starts_with("OpStore") && !is_last => lines.swap(index, index + 1),
                2 if line.contains(from) => lines[index] = line.replace(from, to),
                _ => continue,
            }
            return;
        }
    }

    pub fn without_names(&self) -> Module {
        Module { names: Vec::new(), ..self.clone() }
    }

    pub fn write(&self, rng: &mut Rng) -> String {
        let mut lines = shuffled(rng, &["OpCapability Shader".to_owned(), "OpCapability Float64".to_owned()]);
        lines.push("OpMemoryModel Logical GLSL450".to_owned());
        lines.extend(self.entry_points.iter().map(|entry| with_list(rng, entry)));
        lines.extend(shuffled(rng, &self.names).into_iter().chain(shuffled(rng, &self.decorations)));
        let result = |line: &str| line.split(' ').next().unwrap().to_owned();
        let definitions: HashMap<String, usize> =
            self.declarations.iter().enumerate().map(|(index, line)| (result(line), index)).collect();
        let needs = |index: usize| {
            self.declarations[index].split(' ').skip(1).filter_map(|word| definitions.get(word).copied()).collect()
        };
        lines.extend(
            in_some_order(rng, self.declarations.len(), needs)
                .into_iter()
                .map(|index| self.declarations[index].clone()),
        );
        for function in shuffled(rng, &self.functions) {
            lines.push(format!("{} = OpFunction %void None %action", function.name));
            for index in
                in_some_order(rng, function.blocks.len(), |index| Vec::from_iter(function.blocks[index].dominator))
            {
                let block = &function.blocks[index];
                lines.push(format!("{} = OpLabel", block.label));
                lines.extend(shuffled(rng, if index == 0 { &function.variables } else { &[] }));
                lines.extend(shuffled(rng, &block.phis).iter().map(|phi| with_list(rng, phi)));
                lines.extend(block.lines.iter().cloned());
            }
            lines.push("OpFunctionEnd".to_owned());
        }
        let mut free = shuffled(rng, &Vec::from_iter(1..=2 * lines.len()));
        let mut numbers: HashMap<String, usize> = HashMap::new();
        let mut spell = |word: &str| match word.starts_with('%') {
            true => format!("%{}", numbers.entry(word.to_owned()).or_insert_with(|| free.pop().unwrap())),
            false => word.to_owned(),
        };
        lines.iter().map(|line| line.split(' ').map(&mut spell).collect::<Vec<_>>().join(" ") + "\n").collect()
    }
}

fn shuffled<T: Clone>(rng: &mut Rng, items: &[T]) -> Vec<T> {
    let mut items = items.to_vec();
    rng.shuffle(&mut items);
    items
}

fn with_list(rng: &mut Rng, (start, list): &(String, Vec<String>)) -> String {
    format!("{start} {}", shuffled(rng, list).join(" "))
}

/// A random order in which everything follows what it needs.
fn in_some_order(rng: &mut Rng, count: usize, needs: impl Fn(usize) -> Vec<usize>) -> Vec<usize> {
    let (mut order, mut waiting) = (Vec::new(), shuffled(rng, &Vec::from_iter(0..count)));
    while let Some(ready) = waiting.iter().position(|&index| needs(index).iter().all(|need| order.contains(need))) {
        order.push(waiting.remove(ready));
    }
    order
}

impl Builder<'_> {
    fn id(&mut self) -> String {
        self.count += 1;
        format!("%i{}", self.count)
    }

    fn declare(&mut self, definition: &str) -> String {
        let id = self.id();
        self.module.declarations.push(format!("{id} = {definition}"));
        id
    }

    fn maybe_name(&mut self, id: &str) {
        if self.rng.bool() {
            self.module
                .names
                .push(format!("OpName {id} \"{}\"", self.rng.choice(["a", "b", "param", "old_1", "12"]).unwrap()));
        }
    }

    fn globals(&mut self) {
        for index in 0..self.rng.usize(2..6) {
            let variable = self.declare("OpVariable %cell Private");
            self.maybe_name(&variable);
            if self.is_tagged || self.rng.bool() {
                self.module
                    .decorations
                    .push(format!("OpDecorate {variable} Binding {}", if self.is_tagged { index + 1 } else { 1 }));
            }
            self.globals.push(variable);
        }
        let mut types = vec!["%float".to_owned()];
        for _ in 0..self.rng.usize(..7) {
            let [a, b] = [(); 2].map(|()| self.rng.choice(&types).unwrap().clone());
            types.push(self.declare(&format!("OpTypeStruct {a} {b}")));
        }
    }

    fn function(&mut self) {
        let mut function = Function { name: self.id(), variables: Vec::new(), blocks: Vec::new() };
        self.maybe_name(&function.name.clone());
        let mut pointers = self.globals.clone();
        for _ in 0..self.rng.usize(..4) {
            let variable = self.id();
            self.maybe_name(&variable);
            function.variables.push(format!("{variable} = OpVariable %local Function"));
            pointers.push(variable);
        }
        let first = self.block(&mut function, None);
        let last = self.statements(&mut function, first, &pointers, 0);
        function.blocks[last].lines.push("OpReturn".to_owned());
        for _ in 0..self.rng.usize(..4).saturating_sub(1) {
            let unreachable = self.block(&mut function, Some(0));
            function.blocks[unreachable].lines.push("OpUnreachable".to_owned());
        }
        self.module.functions.push(function);
    }

    fn block(&mut self, function: &mut Function, dominator: Option<usize>) -> usize {
        let mut lines = Vec::new();
        if self.is_tagged {
            let tag = self.declare(&format!("OpConstant %float {}", 100 + self.count));
            lines.push(format!("OpStore {} {tag}", self.globals[0]));
        }
        function.blocks.push(Block { label: self.id(), dominator, phis: Vec::new(), lines });
        function.blocks.len() - 1
    }

    /// Adds statements from `block` on, and returns the block that they end in.
    fn statements(&mut self, function: &mut Function, mut block: usize, pointers: &[String], depth: usize) -> usize {
        for _ in 0..self.rng.usize(..5 - depth) {
            let [from, to] = [(); 2].map(|()| self.rng.choice(pointers).unwrap());
            let (loaded, result) = (self.id(), self.id());
            function.blocks[block].lines.push(format!("{loaded} = OpLoad %float {from}"));
            let lines = match (self.rng.u8(..8), self.rng.choice(&self.module.functions)) {
                (0, Some(callee)) => format!("{result} = OpFunctionCall %void {}", callee.name),
                (1 | 2, _) if depth < 3 => {
                    function.blocks[block].lines.push(format!("{result} = OpFOrdLessThan %bool {loaded} %one"));
                    block = match self.rng.bool() {
                        true => self.selection(function, block, [&result, &loaded], pointers, depth),
                        false => self.repetition(function, block, &result, pointers, depth),
                    };
                    continue;
                }
                (3, _) => format!("OpStore {to} {loaded};OpStore {to} %one"),
                (kind, _) => format!(
                    "{result} = {} %float {loaded} %one;OpStore {to} {result}",
                    ["OpFAdd", "OpFSub"][usize::from(kind % 2)]
                ),
            };
            function.blocks[block].lines.extend(lines.split(';').map(str::to_owned));
        }
        block
    }

    fn selection(
        &mut self,
        function: &mut Function,
        header: usize,
        [condition, value]: [&str; 2],
        pointers: &[String],
        depth: usize,
    ) -> usize {
        let [then, otherwise, merge] = [(); 3].map(|()| self.block(function, Some(header)));
        let [then_label, otherwise_label, merge_label] =
            [then, otherwise, merge].map(|block| function.blocks[block].label.clone());
        let branch = format!("OpBranchConditional {condition} {then_label} {otherwise_label}");
        function.blocks[header].lines.extend([format!("OpSelectionMerge {merge_label} None"), branch]);
        let ends = [then, otherwise].map(|start| self.statements(function, start, pointers, depth + 1));
        ends.iter().for_each(|&end| function.blocks[end].lines.push(format!("OpBranch {merge_label}")));
        for _ in 0..self.rng.usize(..4) {
            let pairs =
                ends.map(|end| format!("{} {}", self.rng.choice([value, "%one"]).unwrap(), function.blocks[end].label));
            function.blocks[merge].phis.push((format!("{} = OpPhi %float", self.id()), pairs.into()));
        }
        merge
    }

    fn repetition(
        &mut self,
        function: &mut Function,
        before: usize,
        condition: &str,
        pointers: &[String],
        depth: usize,
    ) -> usize {
        let header = self.block(function, Some(before));
        let [inside, merge] = [(); 2].map(|()| self.block(function, Some(header)));
        let end = self.statements(function, inside, pointers, depth + 1);
        let next = self.block(function, Some(end));
        let [header_label, inside_label, merge_label, next_label] =
            [header, inside, merge, next].map(|block| function.blocks[block].label.clone());
        for (block, target) in [(before, &header_label), (end, &next_label), (next, &header_label)] {
            function.blocks[block].lines.push(format!("OpBranch {target}"));
        }
        let branch = format!("OpBranchConditional {condition} {inside_label} {merge_label}");
        function.blocks[header].lines.extend([format!("OpLoopMerge {merge_label} {next_label} None"), branch]);
        merge
    }
}
