//! CUDA, through CUPTI: its callbacks give the calls, and its activity records the device's work.

mod activity;
mod call;
mod contents;
mod devices;
mod flush;
mod injection;
mod library;
mod memory;
#[forbid(unsafe_code)]
mod order;
#[forbid(unsafe_code)]
mod search;

use gpuscope_ring::cuda::News;
use gpuscope_ring::record::Fact;

use crate::thread::with_producer;

#[inline]
fn tell(news: News, words: &[u64], texts: &[&[u8]]) {
    let mut all = [news as u64; 24];
    all[1..=words.len()].copy_from_slice(words);
    with_producer(|producer| producer.fact(Fact::Cuda, &all[..=words.len()], texts));
}
