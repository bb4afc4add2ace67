//! A vector whose copies share memory, so that extending an index does not copy it.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

const CHUNK: usize = 512;

pub trait Position: Copy {
    fn from_offset(offset: usize) -> Self;

    fn offset(self) -> usize;
}

impl Position for usize {
    fn from_offset(offset: usize) -> Self {
        offset
    }

    fn offset(self) -> usize {
        self
    }
}

#[derive(Debug, Clone)]
pub struct Chunked<T, P = usize> {
    full: Arc<Vec<Arc<Vec<T>>>>,
    tail: Vec<T>,
    position: PhantomData<P>,
}

impl<T, P> Default for Chunked<T, P> {
    fn default() -> Self {
        Self { full: Arc::default(), tail: Vec::new(), position: PhantomData }
    }
}

impl<T: Clone, P: Position> Chunked<T, P> {
    pub fn len(&self) -> usize {
        self.full.len() * CHUNK + self.tail.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn end(&self) -> P {
        P::from_offset(self.len())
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

    pub fn numbered(&self) -> impl Iterator<Item = (P, &T)> + Clone {
        self.iter().enumerate().map(|(offset, item)| (P::from_offset(offset), item))
    }

    /// Returns the position after the leading items that pass `test`, which must hold for a prefix.
    pub fn partition_point(&self, test: impl Fn(&T) -> bool) -> P {
        let chunk = self.full.partition_point(|chunk| test(&chunk[CHUNK - 1]));
        let items = self.full.get(chunk).map_or(&self.tail, |chunk| chunk);
        P::from_offset(chunk * CHUNK + items.partition_point(test))
    }
}

impl<T, P: Position> Index<P> for Chunked<T, P> {
    type Output = T;

    fn index(&self, position: P) -> &T {
        let at = position.offset();
        match self.full.get(at / CHUNK) {
            Some(chunk) => &chunk[at % CHUNK],
            None => &self.tail[at - self.full.len() * CHUNK],
        }
    }
}

impl<T: Clone, P: Position> IndexMut<P> for Chunked<T, P> {
    fn index_mut(&mut self, position: P) -> &mut T {
        let at = position.offset();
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
        let mut numbers = Chunked::<i32>::default();
        for number in 0..2000 {
            numbers.push(number);
        }
        let copy = numbers.clone();
        numbers[7] = 0;
        numbers.push(2000);
        assert_eq!((copy[7], copy.len(), numbers[7]), (7, 2000, 0));
        assert_eq!([0, 512, 1999, 5000].map(|limit| copy.partition_point(|&n| n < limit)), [0, 512, 1999, 2000]);
    }
}
