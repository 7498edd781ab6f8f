//! A random join, as the query to estimate and as a query that counts it exactly.

use super::schemas::Schema;
use crate::data::Random;

/// The first input has no link. Each of the others is joined to an earlier one.
pub struct Query(Vec<Input>);

struct Input {
    table: &'static str,
    filter: &'static str,
    link: Option<Link>,
}

struct Link {
    parent: usize,
    /// The parent's, and then the input's own.
    columns: [&'static str; 2],
    is_outer: bool,
}

impl Link {
    fn condition(&self, child: usize) -> String {
        let pairs = self.columns[0].split(' ').zip(self.columns[1].split(' '));
        Vec::from_iter(pairs.map(|(theirs, own)| format!("t{}.{theirs} = t{child}.{own}", self.parent))).join(" AND ")
    }

    fn keyword(&self) -> &'static str {
        if self.is_outer { "LEFT JOIN" } else { "JOIN" }
    }
}

impl Query {
    /// A chain, a star or any other tree. At least one table has a filter, and some joins are outer.
    pub fn random(schema: &Schema, tables: usize, random: &mut Random) -> Self {
        let (mut inputs, shape) = (Vec::<Input>::new(), random.below(3));
        let always_filtered = random.below(tables);
        for number in 0..tables {
            let (table, link) = if number == 0 {
                (schema.tables[random.below(schema.tables.len())].0, None)
            } else {
                let parent = [number - 1, number.min(2) - 1, random.below(number)][shape];
                let links = schema.links.iter().flat_map(|&[a, b]| [[a, b], [b, a]]);
                let links = Vec::from_iter(links.filter(|[from, _]| from.0 == inputs[parent].table));
                let [from, to] = links[random.below(links.len())];
                // An inner join to a nullable input would make that one's join inner too.
                let is_outer = random.below(10) == 0 || inputs[parent].link.as_ref().is_some_and(|link| link.is_outer);
                (to.0, Some(Link { parent, columns: [from.1, to.1], is_outer }))
            };
            let filters = schema.tables.iter().find(|known| known.0 == table).unwrap().1;
            // Whole copies of the flights would take long to count.
            let is_filtered = number == always_filtered || table == "flights" || random.below(5) < 3;
            let filter = if is_filtered { filters[random.below(filters.len())] } else { "true" };
            inputs.push(Input { table, filter, link });
        }
        Self(inputs)
    }

    fn rows_of(&self, number: usize) -> String {
        let Input { table, filter, .. } = self.0[number];
        format!("(SELECT * FROM {table} WHERE {filter}) t{number}")
    }

    fn links(&self) -> impl Iterator<Item = (usize, &Link)> {
        self.0.iter().enumerate().filter_map(|(number, input)| Some((number, input.link.as_ref()?)))
    }

    pub fn sql(&self) -> String {
        let join = |(number, link): (usize, &Link)| {
            format!(" {} {} ON {}", link.keyword(), self.rows_of(number), link.condition(number))
        };
        format!("SELECT 1 FROM {}{}", self.rows_of(0), String::from_iter(self.links().map(join)))
    }

    /// It sums by key before each join, so no step has more rows than a table.
    pub fn exact_sql(&self) -> String {
        format!("SELECT coalesce(n, 0) FROM ({}) total", self.sums(0))
    }

    fn sums(&self, number: usize) -> String {
        let (mut product, mut from) = (String::from("1::float8"), self.rows_of(number));
        for (child, link) in self.links().filter(|(_, link)| link.parent == number) {
            product += &format!(" * coalesce(t{child}.n, 1)");
            from += &format!(" {} ({}) t{child} ON {}", link.keyword(), self.sums(child), link.condition(child));
        }
        let Some(link) = &self.0[number].link else { return format!("SELECT sum({product}) AS n FROM {from}") };
        let keys = Vec::from_iter(link.columns[1].split(' ').map(|column| format!("t{number}.{column}"))).join(", ");
        format!("SELECT {keys}, sum({product}) AS n FROM {from} GROUP BY {keys}")
    }
}
