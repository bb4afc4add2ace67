//! A vector whose copies share memory, so that extending an index does not copy it.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

const CHUNK: usize = 512;

#[derive(Debug, Clone)]
pub struct Chunked<T> {
    full: Arc<Vec<Arc<Vec<T>>>>,
    tail: Vec<T>,
}

impl<T> Default for Chunked<T> {
    fn default() -> Self {
        Self { full: Arc::default(), tail: Vec::new() }
    }
}

impl<T: Clone> Chunked<T> {
    pub fn len(&self) -> usize {
        self.full.len() * CHUNK + self.tail.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn push(&mut self, item: T) {
        if self.tail.len() == CHUNK {
            let chunk = std::mem::replace(&mut self.tail, Vec::with_capacity(CHUNK));
            Arc::make_mut(&mut self.full).push(Arc::new(chunk));
        }
        self.tail.push(item);
    }

    pub fn last(&self) -> Option<&T> {
        self.tail.last()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + Clone {
        self.full.iter().flat_map(|chunk| chunk.iter()).chain(&self.tail)
    }

    /// How many leading items pass a test that holds for a prefix.
    pub fn partition_point(&self, test: impl Fn(&T) -> bool) -> usize {
        let chunk = self.full.partition_point(|chunk| test(&chunk[CHUNK - 1]));
        chunk * CHUNK + self.full.get(chunk).map_or(&self.tail, |chunk| chunk).partition_point(test)
    }
}

impl<T> Index<usize> for Chunked<T> {
    type Output = T;

    fn index(&self, at: usize) -> &T {
        match self.full.get(at / CHUNK) {
            Some(chunk) => &chunk[at % CHUNK],
            None => &self.tail[at - self.full.len() * CHUNK],
        }
    }
}

impl<T: Clone> IndexMut<usize> for Chunked<T> {
    fn index_mut(&mut self, at: usize) -> &mut T {
        match at.checked_sub(self.full.len() * CHUNK) {
            Some(in_tail) => &mut self.tail[in_tail],
            None => &mut Arc::make_mut(&mut Arc::make_mut(&mut self.full)[at / CHUNK])[at % CHUNK],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_is_not_changed_by_its_original() {
        let mut numbers = Chunked::default();
        (0..2000).for_each(|number| numbers.push(number));
        let copy = numbers.clone();
        numbers[7] = 0;
        numbers.push(2000);
        assert_eq!((copy[7], copy.len(), numbers[7]), (7, 2000, 0));
        assert_eq!([0, 512, 1999, 5000].map(|limit| copy.partition_point(|&n| n < limit)), [0, 512, 1999, 2000]);
    }
}
