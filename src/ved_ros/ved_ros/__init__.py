"""What every node shares: conversion, QoS, diagnostics and a main."""
