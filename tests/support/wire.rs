//! A relay in front of a real server, which keeps what passes and can cut or stall the server's answers.

// Each test program uses its own part of this.
#![allow(dead_code)]

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

#[derive(Default)]
pub struct Traffic {
    /// In both directions.
    pub bytes: AtomicUsize,
    /// The same bytes, unless only their number is wanted.
    pub kept: Option<Mutex<Vec<u8>>>,
    pub answered: AtomicUsize,
    /// How many bytes of answers pass, if not all.
    pub allowed: Mutex<Option<usize>>,
    /// Past that, the connection stays open and silent.
    pub stalls: AtomicBool,
}

pub struct Wire {
    pub url: String,
    pub traffic: Arc<Traffic>,
}

fn pass(mut from: TcpStream, mut to: TcpStream, traffic: &Traffic, is_answer: bool) {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        let before = traffic.answered.fetch_add(if is_answer { length } else { 0 }, Ordering::SeqCst);
        let allowed = traffic.allowed.lock().unwrap().filter(|_| is_answer);
        let passed = &buffer[..allowed.map_or(length, |allowed| allowed.saturating_sub(before).min(length))];
        traffic.bytes.fetch_add(passed.len(), Ordering::SeqCst);
        traffic.kept.iter().for_each(|kept| kept.lock().unwrap().extend(passed));
        if to.write_all(passed).is_err() || passed.len() < length && !traffic.stalls.load(Ordering::SeqCst) {
            break;
        }
    }
    let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
}

impl Wire {
    /// `url` names a server on a loopback port.
    pub fn before(url: &str, keeps_bytes: bool) -> Self {
        let server = url.split(['@', '/']).find(|part| part.starts_with("127.0.0.1:")).unwrap().to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let in_clear = if url.starts_with("mysql") { "?ssl-mode=disabled" } else { "?sslmode=disable" };
        let url = url.replace(&server, &listener.local_addr().unwrap().to_string()) + in_clear;
        let traffic = Arc::new(Traffic { kept: keeps_bytes.then(Mutex::default), ..Traffic::default() });
        let shared = traffic.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let server = TcpStream::connect(&server).unwrap();
                for (from, to, is_answer) in [(&client, &server, false), (&server, &client, true)] {
                    let (from, to, traffic) = (from.try_clone().unwrap(), to.try_clone().unwrap(), shared.clone());
                    to.set_nodelay(true).unwrap();
                    std::thread::spawn(move || pass(from, to, &traffic, is_answer));
                }
            }
        });
        Self { url, traffic }
    }

    /// Starts counting anew.
    pub fn allow(&self, bytes: Option<usize>) {
        *self.traffic.allowed.lock().unwrap() = bytes;
        self.traffic.answered.store(0, Ordering::SeqCst);
    }

    pub fn answered(&self) -> usize {
        self.traffic.answered.load(Ordering::SeqCst)
    }

    pub fn has_carried(&self, text: &str) -> bool {
        String::from_utf8_lossy(&self.traffic.kept.as_ref().unwrap().lock().unwrap()).contains(text)
    }
}
