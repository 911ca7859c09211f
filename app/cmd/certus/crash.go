package main

/*
#include <signal.h>
#include <unistd.h>

static void exit_one(int signal) { _exit(1); }

// Installed before Go's runtime starts, which hands it the signals that end a crash.
__attribute__((constructor)) static void catch_crash(void) {
	signal(SIGABRT, exit_one);
	signal(SIGQUIT, exit_one);
}
*/
import "C"

import "runtime/debug"

// exitOneOnCrash keeps a panic on any goroutine from exiting 2, which means FAILED.
func exitOneOnCrash() { debug.SetTraceback("crash") }
